import { z } from "zod";
import { isMap, parseJson } from "../base/json.ts";
import { type Backend, folders, recordKey, type Stored, toJson } from "./backend.ts";
import type { Keyring } from "./keyring.ts";
import { type Place, placeSchema } from "./place.ts";
import { damaged, refuseNewer } from "./problems.ts";
import { type FleetRecord, recordVersion } from "./record.ts";

/** Loose, so that a field added by a later version of the same format survives a run of this one. */
const recordSchema = z.looseObject({
  version: z.literal(recordVersion),
  fleet: z.string(),
  environment: z.string().optional(),
  id: z.string(),
  serial: z.int().nonnegative(),
  document: z.looseObject({
    name: z.string(),
    clusters: z.record(z.string(), z.record(z.string(), z.unknown())).optional(),
  }),
  clusters: z.record(
    z.string(),
    z.looseObject({
      platform: z.string(),
      protect: z.boolean(),
      wasReady: z.boolean(),
      last: z.enum(["begun", "done", "failed"]),
    }),
  ),
  choices: z.record(z.string(), z.record(z.string(), z.record(z.string(), z.string()))),
  units: z.record(z.string(), z.unknown()),
  ungated: z.array(z.string()).optional(),
  approvals: z
    .array(z.object({ list: z.enum(["removed", "replaced"]), entry: z.string(), name: z.string(), spent: z.boolean() }))
    .optional(),
}) satisfies z.ZodType<FleetRecord>;

/** Takes the record's place when the state moves. Until the move is complete it carries the record, in base64. */
const pointerSchema = z.object({
  version: z.literal(1),
  movedTo: placeSchema,
  movedAt: z.string(),
  record: z.string().optional(),
});

/** What a place has under the record's key. */
export interface Slot {
  version: string;
  /** As stored, so perhaps encrypted. */
  record?: Buffer;
  movedTo?: Place;
}

/** How many runs' records are kept. */
const historyLength = 30;

export const restoreAdvice = `copy the newest file under ${folders.history} to ${recordKey}, then run apply`;

export function pointerTo(place: Place, record?: Buffer): Buffer {
  return toJson({ version: 1, movedTo: place, movedAt: new Date().toISOString(), record: record?.toString("base64") });
}

export async function readSlot(backend: Backend): Promise<Slot | undefined> {
  const stored = await backend.read(recordKey);
  return stored && slotOf(stored, backend.title);
}

function slotOf({ content, version }: Stored, title: string): Slot {
  const json = parseJson(content);
  if (!isMap(json) || !("movedTo" in json)) return { version, record: content };
  refuseNewer(`${recordKey} in ${title}`, json, 1);
  const pointer = pointerSchema.safeParse(json).data;
  if (!pointer) throw damaged(`${recordKey} in ${title}`, "it says that the state has moved, but not where to");
  return {
    version,
    movedTo: pointer.movedTo,
    record: pointer.record ? Buffer.from(pointer.record, "base64") : undefined,
  };
}

export async function openRecord(
  stored: Buffer,
  keyring: Keyring,
  title: string,
): Promise<{ record: FleetRecord; passphrase: string | undefined }> {
  const { content, passphrase } = await keyring.open(recordKey, stored, title);
  const json = parseJson(content);
  refuseNewer(`${recordKey} in ${title}`, json, recordVersion);
  const problem = recordSchema.safeParse(json).error?.issues[0];
  // The parsed copy would have its keys in another order.
  if (!problem) return { record: json as FleetRecord, passphrase };
  throw damaged(
    `${recordKey} in ${title}`,
    json === undefined ? "it is not JSON" : `${problem.path.join(".")}: ${problem.message}`,
    restoreAdvice,
  );
}

/** Keeps the record as a run found it. */
export async function keepEarlierRecord(backend: Backend, stored: Buffer, serial: number): Promise<void> {
  const time = new Date().toISOString().replace(/[-:]/g, "");
  await backend.write(`${folders.history}${time}-${serial}.json`, stored);
  const kept = (await backend.list(folders.history)).sort();
  for (const key of kept.slice(0, -historyLength)) await backend.remove(key);
}

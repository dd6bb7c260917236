import { readFile } from "node:fs/promises";
import { z } from "zod";
import { error } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../diagnostics/failure.ts";
import { decode } from "../../../spec/text.ts";
import type { Entry } from "../../../tofu/ledger.ts";
import { labelOf } from "../../../tofu/resource.ts";
import { lastPart } from "../names.ts";

const stateFile = z.object({
  resources: z.array(
    z.object({
      module: z.string().optional(),
      mode: z.string(),
      type: z.string(),
      name: z.string(),
      instances: z.array(z.object({ attributes: z.record(z.string(), z.unknown()) })),
    }),
  ),
});

type Managed = z.output<typeof stateFile>["resources"];

async function readState(path: string): Promise<Managed> {
  try {
    return stateFile.parse(JSON.parse(decode(await readFile(path)))).resources.filter(({ mode }) => mode === "managed");
  } catch {
    // The parser's own message may quote a secret.
    const hint = "save one with `terraform state pull > state.json`, or leave --terraform-state out";
    throw new KeelyardError(error("adopt-refused", `${path} is not a readable Terraform state`, { hint }));
  }
}

function isInstanceOf({ type, known }: Entry, ofType: string, attributes: Record<string, unknown>): boolean {
  return (
    type === ofType &&
    ["project", "location", "region", "cluster", "name"].every(
      (key) => known[key] === undefined || lastPart(String(attributes[key])) === known[key],
    )
  );
}

function block(address: string, comment?: string): string {
  return `${comment ? `# ${comment}\n` : ""}removed {\n  from = ${address}\n\n  lifecycle {\n    destroy = false\n  }\n}\n`;
}

function blocksFromState(entries: readonly Entry[], managed: Managed): string[] {
  const blocks = new Map<string, boolean>();
  const partial = new Set<string>();
  for (const { module, type, name, instances } of managed) {
    const ours = instances.filter(({ attributes }) => entries.some((entry) => isInstanceOf(entry, type, attributes)));
    // A `removed` block takes no instance key.
    const address = [module?.replace(/\[[^\]]*\]/g, ""), type, name].filter(Boolean).join(".");
    if (ours.length > 0) blocks.set(address, true);
    if (ours.length < instances.length) partial.add(address);
  }
  const caution =
    "This also lets go of instances that were not adopted: to keep those, use `state rm` on the adopted ones instead.";
  return [...blocks.keys()].map((address) => block(address, partial.has(address) ? caution : undefined));
}

/** The state may be another root's or another workspace's, whose lack of blocks would read as nothing to do. */
function unmanaged(entries: readonly Entry[], managed: Managed): string[] {
  const isManaged = (entry: Entry): boolean =>
    managed.some(({ type, instances }) => instances.some(({ attributes }) => isInstanceOf(entry, type, attributes)));
  const clusters = entries.filter((entry) => entry.type === "google_container_cluster" && !isManaged(entry));
  return clusters.map(({ name }) => `# That state does not hold ${name}: whatever manages it must let go too.\n`);
}

/** The `removed` blocks that make a Terraform root forget these resources without destroying them. */
export async function removedBlocks(
  entries: readonly Entry[],
  statePath: string | undefined,
): Promise<string | undefined> {
  if (entries.length === 0) return undefined;
  if (statePath !== undefined) {
    const managed = await readState(statePath);
    return [...unmanaged(entries, managed), ...blocksFromState(entries, managed)].join("\n");
  }
  const guess = "# The addresses are guesses: put in your own, or pass --terraform-state to have them looked up.\n";
  return [guess, ...entries.map(({ type, name }) => block(`${type}.${labelOf(name.replace("/", "-"))}`))].join("\n");
}

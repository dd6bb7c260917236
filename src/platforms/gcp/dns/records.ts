import { setTimeout as sleep } from "node:timers/promises";
import { unlessProjectAbsent } from "../api/projects.ts";
import type { GcpRun } from "../run.ts";
import type { RecordSet } from "./ownership.ts";
import { type ZonePlace, zonePath } from "./zones.ts";

/** Cloud DNS takes at most this many deletions in one change, by its default quota. */
const perChange = 100;

/** A zone's records, without the NS and SOA that come with it. Empty if the zone does not exist. */
export async function readRecords(run: GcpRun, zone: ZonePlace): Promise<RecordSet[]> {
  const client = run.client;
  const read = client.list<RecordSet>("dns", `${zonePath(zone)}/rrsets`, "rrsets");
  const records = (await unlessProjectAbsent(client, zone.project, read)) ?? [];
  const apex = records.find(({ type }) => type === "SOA")?.name;
  return records.filter(({ name, type }) => !(name === apex && (type === "NS" || type === "SOA")));
}

/** Cloud DNS refuses a deletion whose record has changed since it was read, so one that was taken over stays. */
export async function deleteRecords(run: GcpRun, zone: ZonePlace, records: readonly RecordSet[]): Promise<void> {
  const client = run.client;
  const changes = `${zonePath(zone)}/changes`;
  // TXT notes go last: after a crash, they are all that tells whose the others are.
  const ordered = records.toSorted((a, b) => Number(a.type === "TXT") - Number(b.type === "TXT"));
  for (let start = 0; start < ordered.length; start += perChange) {
    const deletions = ordered.slice(start, start + perChange);
    let change = await client.call<{ id: string; status: string }>("POST", "dns", changes, { deletions });
    while (change.status === "pending") {
      await sleep(client.pollMs, undefined, { signal: run.signal });
      change = await client.call("GET", "dns", `${changes}/${change.id}`);
    }
  }
}

import { poll } from "../../../base/poll.ts";
import { stillRunning } from "../api/operations.ts";
import { unlessProjectAbsent } from "../api/projects.ts";
import type { GcpRun } from "../run.ts";
import type { RecordSet } from "./ownership.ts";
import { type ZonePlace, zonePath } from "./zones.ts";

/** Cloud DNS takes at most this many deletions in one change, by its default quota. */
const perChange = 100;
const changeMinutes = 20;

interface DnsChange {
  id: string;
  status: "pending" | "done";
}

/** A zone's records, without the NS and SOA that come with it. Empty if the zone does not exist. */
export async function readRecords(run: GcpRun, zone: ZonePlace): Promise<RecordSet[]> {
  const { client } = run;
  const read = client.list<RecordSet>("dns", `${zonePath(zone)}/rrsets`, "rrsets");
  const records = (await unlessProjectAbsent(client, zone.project, read)) ?? [];
  const apex = records.find(({ type }) => type === "SOA")?.name;
  return records.filter(({ name, type }) => !(name === apex && (type === "NS" || type === "SOA")));
}

/** Cloud DNS refuses a deletion whose record has changed since it was read, so one that was taken over stays. */
export async function deleteRecords(run: GcpRun, zone: ZonePlace, records: readonly RecordSet[]): Promise<void> {
  const { client, signal } = run;
  const polling = { signal, timeoutMs: changeMinutes * 60_000, intervalMs: client.pollMs };
  const isDone = ({ status }: DnsChange): boolean => status !== "pending";
  const changes = `${zonePath(zone)}/changes`;
  // The TXT records go last, since after a crash only they tell who owns the other records.
  const ordered = records.toSorted((a, b) => Number(a.type === "TXT") - Number(b.type === "TXT"));
  for (let start = 0; start < ordered.length; start += perChange) {
    const deletions = ordered.slice(start, start + perChange);
    const started = await client.call<DnsChange>("POST", "dns", changes, { deletions });
    const read = (): Promise<DnsChange> => client.call("GET", "dns", `${changes}/${started.id}`);
    const change = isDone(started) ? started : await poll(read, isDone, polling);
    if (!isDone(change)) throw stillRunning(`the deletion of records in ${zonePath(zone)}`, changeMinutes);
  }
}

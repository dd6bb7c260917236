import { type Diagnostic, error, warning } from "../../../diagnostics/diagnostic.ts";
import type { Change } from "../../../engine/change.ts";
import { listNames } from "../../../spec/names.ts";
import type { GcpRun } from "../run.ts";
import { knownZones } from "./live.ts";
import { ownerId, ownersOf, type RecordSet } from "./ownership.ts";
import { deleteRecords, readRecords } from "./records.ts";
import type { ZonePlace } from "./zones.ts";

const recordsType = "dns_records";

function titles(records: readonly RecordSet[]): string {
  return listNames(records.map(({ name, type }) => `${name} ${type}`));
}

async function recordsBy(run: GcpRun, zone: ZonePlace, clusters: readonly string[]): Promise<Map<string, RecordSet[]>> {
  const owners = [...ownersOf(await readRecords(run, zone))];
  const ownedBy = (cluster: string): RecordSet[] =>
    owners.flatMap(([record, owner]) => (owner === ownerId(run.mark, cluster) ? [record] : []));
  return new Map(clusters.map((cluster) => [cluster, ownedBy(cluster)]));
}

/** What the external-dns of each of these clusters has left in the fleet's zones. */
export async function planRecordRemoval(run: GcpRun, unit: string, clusters: readonly string[]): Promise<Change[]> {
  const perZone = (clusters.length > 0 ? knownZones(run) : []).map(async (zone) =>
    [...(await recordsBy(run, zone, clusters))]
      .filter(([, records]) => records.length > 0)
      .map(([cluster, records]): Change => {
        const reason = `its external-dns made ${titles(records)}`;
        return { unit, cluster, type: recordsType, name: zone.key, action: "delete", reason, harmless: true };
      }),
  );
  return (await Promise.all(perZone)).flat();
}

/** Call it once the clusters are gone: an external-dns that still runs would put its records back. */
export async function removeRecords(run: GcpRun, clusters: readonly string[]): Promise<void> {
  for (const zone of clusters.length > 0 ? knownZones(run) : []) {
    await deleteRecords(run, zone, [...(await recordsBy(run, zone, clusters)).values()].flat());
  }
}

async function splitRecords(run: GcpRun, zone: ZonePlace): Promise<{ ours: RecordSet[]; theirs: RecordSet[] }> {
  const records = await readRecords(run, zone);
  const owners = ownersOf(records);
  const isOurs = (record: RecordSet): boolean => owners.get(record)?.startsWith(ownerId(run.mark, "")) ?? false;
  return { ours: records.filter(isOurs), theirs: records.filter((record) => !isOurs(record)) };
}

function objection({ name, action }: Change, theirs: readonly RecordSet[]): Diagnostic | undefined {
  if (theirs.length === 0) return undefined;
  const holds = `it holds records that this fleet did not make: ${titles(theirs)}`;
  return action === "replace"
    ? error("dns-zone-kept", `the zone ${name} can't be replaced, because ${holds}`, {
        at: ["dnsZones", name],
        hint: "move or delete those records first, or declare the new zone under another key",
      })
    : warning("dns-zone-kept", `the zone ${name} stays, because ${holds}`, {
        hint: "to be rid of it, delete those records and run again; to keep it, declare it with `existing: true`",
      });
}

/** Why a zone may not be deleted or replaced, once the clusters in `leaving` have gone. */
export async function foreseeObjection(
  run: GcpRun,
  zone: ZonePlace,
  change: Change,
  leaving: readonly string[],
): Promise<Diagnostic | undefined> {
  // OpenShift's records bear no owner, and go with their cluster.
  const goes = ({ name }: RecordSet): boolean =>
    leaving.some((cluster) => name.startsWith(`api.${cluster}.`) || name.startsWith(`*.apps.${cluster}.`));
  return objection(
    change,
    (await splitRecords(run, zone)).theirs.filter((record) => !goes(record)),
  );
}

/** Takes this fleet's records out of a zone that is about to go, or says why it must stay. */
export async function emptyZone(run: GcpRun, zone: ZonePlace, change: Change): Promise<Diagnostic | undefined> {
  const { ours, theirs } = await splitRecords(run, zone);
  if (theirs.length === 0) await deleteRecords(run, zone, ours);
  return objection(change, theirs);
}

import type { RunPass } from "../engine/passes.ts";
import type { Run } from "../engine/run.ts";
import type { PassReport } from "../engine/scheduler.ts";
import type { Fleet } from "../spec/fleet.ts";
import type { ClusterRecord, FleetRecord } from "../state/record.ts";
import type { Proposal } from "./proposal.ts";

/** Notes that the cluster is now as the file declares it. */
export function recordCluster(
  record: FleetRecord,
  fleet: Fleet,
  name: string,
  progress: Pick<ClusterRecord, "wasReady" | "last">,
): void {
  const cluster = fleet.clusters.get(name);
  if (!cluster) return;
  record.clusters[name] = { platform: cluster.platform, protect: cluster.protect, ...progress };
  record.document.clusters ??= {};
  record.document.clusters[name] = fleet.document.clusters?.[name] ?? {};
}

/** Keeps the keys that have left the file: a cluster that is yet to be destroyed may need them. */
export function recordSections(record: FleetRecord, fleet: Fleet): void {
  const zones = [record.document.dnsZones, fleet.document.dnsZones].filter(Boolean);
  record.document = { ...record.document, ...fleet.document, clusters: record.document.clusters };
  if (zones.length > 0) record.document.dnsZones = Object.assign({}, ...zones);
}

export function recordStart(run: Run, { goal, changes }: Proposal): Promise<void> {
  const changing = new Set(changes.map((change) => change.cluster));
  return run.updateRecord((record) => {
    recordSections(record, run.fleet);
    for (const name of goal.present) {
      const known = record.clusters[name];
      if (known) known.protect = run.fleet.clusters.get(name)?.protect ?? known.protect;
      if (!changing.has(name)) recordCluster(record, run.fleet, name, { wasReady: true, last: "done" });
    }
  });
}

export function recordPassStart(run: Run, pass: RunPass): Promise<void> {
  return run.updateRecord((record) => {
    for (const name of pass.clusters) {
      const known = record.clusters[name];
      if (known?.wasReady) known.last = "begun";
      // A failed creation stays one while it is removed, so that a second try needs no name either.
      else if (pass.direction !== "destroy") recordCluster(record, run.fleet, name, { wasReady: false, last: "begun" });
    }
    if (pass.wave) record.ungated = [...new Set([...(record.ungated ?? []), ...pass.clusters])];
    // A saved plan goes stale even where only a shared resource changes.
    record.serial++;
  });
}

export function recordPassEnd(run: Run, pass: RunPass, { states, ready }: PassReport): Promise<void> {
  return run.updateRecord((record) => {
    for (const [name, state] of states) {
      const known = record.clusters[name];
      if (!known) continue;
      if (state === "done" && pass.direction === "destroy") {
        delete record.clusters[name];
        delete record.document.clusters?.[name];
        record.ungated = record.ungated?.filter((other) => other !== name);
      } else if (state === "done") {
        recordCluster(record, run.fleet, name, { wasReady: true, last: "done" });
      } else {
        known.wasReady ||= ready.has(name);
        // After an interrupt the cloud carries on, and the cluster may well come up.
        if (state === "failed" && !run.signal.aborted) known.last = "failed";
      }
    }
  });
}

/** After a whole run that went well, nothing that has left the file is needed any more. */
export function recordCompletion(run: Run, destroyed: boolean): Promise<void> {
  return run.updateRecord((record) => {
    const { apiVersion, name } = run.fleet.document;
    record.document = destroyed ? { apiVersion, name } : run.fleet.document;
    if (destroyed) record.choices = {};
  });
}

import type { Run } from "../engine/run.ts";
import { type ObjectRef, refOf } from "../kubernetes/object.ts";
import { refuseNewer } from "../state/problems.ts";
import type { FleetRecord } from "../state/record.ts";
import type { Wanted } from "./wanted.ts";

/** What the record keeps of an add-on: enough to remove it once it has left the file. */
export interface Installed {
  kind: Wanted["kind"];
  name: string;
  namespace: string;
  needs: readonly string[];
  timeout: number;
  /** The objects of a set of manifests. */
  objects: ObjectRef[];
  /** `Wanted.digest`, from when it was last applied in full. Left out while an apply is under way. */
  digest?: string;
}

interface UnitState {
  version: 1;
  clusters: Record<string, Installed[]>;
}

function clustersIn(record: Readonly<FleetRecord>, unit: string): Map<string, Installed[]> {
  const state = record.units[unit] as UnitState | undefined;
  refuseNewer(`the record of ${unit}`, state, 1);
  return new Map(Object.entries(state?.clusters ?? {}));
}

export function installedOn(run: Run, unit: string, cluster: string): Installed[] {
  return clustersIn(run.record, unit).get(cluster) ?? [];
}

export function recordInstalled(run: Run, unit: string, cluster: string, addons: Installed[]): Promise<void> {
  return run.updateRecord((record) => {
    const clusters = clustersIn(record, unit).set(cluster, addons);
    if (addons.length === 0) clusters.delete(cluster);
    if (clusters.size === 0) delete record.units[unit];
    else record.units[unit] = { version: 1, clusters: Object.fromEntries(clusters) } satisfies UnitState;
  });
}

export function installedFrom(wanted: Wanted): Installed {
  const { kind, name, namespace, needs, timeout } = wanted.addon;
  const objects = wanted.kind === "manifests" ? wanted.objects.map((object) => refOf(object, namespace)) : [];
  return { kind, name, namespace, needs, timeout, objects, digest: wanted.digest };
}

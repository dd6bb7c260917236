import { type Change, overlaps } from "../../../engine/change.ts";
import { poolType } from "../classes.ts";
import type { GcpRun } from "../run.ts";
import { poolArguments } from "./arguments.ts";
import { locationOf } from "./checks/demands.ts";
import { gkeClustersOf } from "./defaults.ts";
import { sendUpdate } from "./operate.ts";
import { valueAt } from "./settings/paths.ts";

/** A pool's maps of labels: the provider's argument, and the field of GKE's update request. */
const labelMaps = { "node_config.labels": "labels", "node_config.resource_labels": "resourceLabels" };

/**
 * Takes the last labels off pools, and tells whether there were any. The provider can't: for an empty map it sends an
 * update with no field (node_config.go, v7.33.0).
 */
export async function clearPoolLabels(run: GcpRun, changes: readonly Change[]): Promise<boolean> {
  const updates = changes.filter(({ type, action }) => type === poolType && action === "update");
  const fieldsByPool = new Map(updates.map(({ name, fields }) => [name, fields ?? []]));
  const cleared = gkeClustersOf(run.fleet).map(async ({ name: cluster, spec }) => {
    let hasCleared = false;
    for (const [name, pool] of Object.entries(spec.nodePools)) {
      for (const [argument, field] of Object.entries(labelMaps)) {
        const isAltered = fieldsByPool.get(`${cluster}/${name}`)?.some(({ path }) => overlaps(path, argument));
        if (!isAltered || Object.keys(valueAt(poolArguments(spec, pool), argument) ?? {}).length > 0) continue;
        await sendUpdate(
          run,
          { location: locationOf(run.fleet, spec), cluster, pool: name },
          { [field]: { labels: {} } },
        );
        hasCleared = true;
      }
    }
    return hasCleared;
  });
  // One failure must not leave the others' updates running unseen.
  await Promise.allSettled(cleared);
  return (await Promise.all(cleared)).includes(true);
}

import type { Change } from "../../../engine/change.ts";
import { clustersOf } from "../../../spec/fleet.ts";
import { settingsOf } from "../api/credentials.ts";
import { awaitOperations } from "../api/operations.ts";
import type { GcpRun } from "../run.ts";
import type { GkePool } from "./pool-schema.ts";
import { gkeCluster } from "./schema.ts";
import { overlaps, valueAt } from "./settings/paths.ts";

interface LabelMap {
  argument: string;
  /** Its name in GKE's update request. */
  field: string;
  /** The labels that the pool's own keys give it. */
  declared(pool: GkePool): object;
}

const labelMaps: readonly LabelMap[] = [
  { argument: "node_config.labels", field: "labels", declared: (pool) => pool.labels },
  { argument: "node_config.resource_labels", field: "resourceLabels", declared: () => ({}) },
];

function isEmptied({ argument, declared }: LabelMap, pool: GkePool, update: Change | undefined): boolean {
  const wanted = { ...declared(pool), ...(valueAt(pool.overrides, argument) as object) };
  const isAltered = update?.fields?.some(({ path }) => overlaps(path, argument)) ?? false;
  return isAltered && Object.keys(wanted).length === 0;
}

/**
 * Takes the last labels off pools, and tells whether there were any. The provider can't: for an empty map it sends an
 * update with no field (node_config.go, v7.33.0).
 */
export async function clearPoolLabels(run: GcpRun, changes: readonly Change[]): Promise<boolean> {
  const { project, region } = settingsOf(run);
  const poolUpdates = changes.filter(
    ({ type, action }) => type === "google_container_node_pool" && action === "update",
  );
  const updates = new Map(poolUpdates.map((change) => [change.name, change]));
  const paths: string[] = [];
  for (const { name: cluster, spec } of clustersOf(run.fleet, gkeCluster)) {
    for (const [name, pool] of Object.entries(spec.nodePools)) {
      const path = `projects/${project}/locations/${spec.location ?? region}/clusters/${cluster}/nodePools/${name}`;
      for (const { field } of labelMaps.filter((map) => isEmptied(map, pool, updates.get(`${cluster}/${name}`)))) {
        await awaitOperations(run, [path]);
        await run.client.call("PUT", "container", path, { [field]: { labels: {} } });
        paths.push(path);
      }
    }
  }
  await awaitOperations(run, paths);
  return paths.length > 0;
}

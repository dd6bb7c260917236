import type { Change } from "../../../engine/change.ts";
import { clustersOf } from "../../../spec/fleet.ts";
import { settingsOf } from "../api/credentials.ts";
import { awaitOperations } from "../api/operations.ts";
import type { GcpRun } from "../run.ts";
import type { GkePool } from "./pool-schema.ts";
import { gkeCluster } from "./schema.ts";
import { valueAt } from "./settings/paths.ts";

function hasLabels({ labels, overrides }: GkePool): boolean {
  return Object.keys({ ...labels, ...(valueAt(overrides, "node_config.labels") as object) }).length > 0;
}

/**
 * Takes the last labels off pools, and tells whether there were any. The provider can't: for an empty map it sends an
 * update with no field (node_config.go, v7.33.0).
 */
export async function clearPoolLabels(run: GcpRun, changes: readonly Change[]): Promise<boolean> {
  const { project, region } = settingsOf(run);
  const relabelled = changes.filter(
    ({ type, action, fields }) =>
      type === "google_container_node_pool" &&
      action === "update" &&
      fields?.some(({ path }) => path.startsWith("node_config.labels")),
  );
  const names = new Set(relabelled.map(({ name }) => name));
  const paths = clustersOf(run.fleet, gkeCluster).flatMap(({ name: cluster, spec }) =>
    Object.entries(spec.nodePools)
      .filter(([name, pool]) => names.has(`${cluster}/${name}`) && !hasLabels(pool))
      .map(
        ([name]) => `projects/${project}/locations/${spec.location ?? region}/clusters/${cluster}/nodePools/${name}`,
      ),
  );
  const client = run.client;
  for (const path of paths) {
    await awaitOperations(run, [path]);
    await client.call("PUT", "container", path, { labels: { labels: {} } });
  }
  await awaitOperations(run, paths);
  return paths.length > 0;
}

// The lists follow GKE's page on managing cluster changes to minimize disruption.
import { type Change, destroys, type FieldChange, overlaps } from "../../../engine/change.ts";
import { type Affected, type Impact, noImpact, outage, restartOf } from "../../../engine/impact.ts";
import type { PoolSummary } from "../../../engine/summary.ts";

/** Settings of a cluster whose change makes GKE recreate every node, at once or in the next maintenance window. */
const recreatingCluster = [
  "addons_config.dns_cache_config",
  "addons_config.network_policy_config",
  "enable_intranode_visibility",
  "enable_shielded_nodes",
  "in_transit_encryption_config",
  "network_policy",
  "node_pool_defaults.node_config_defaults.containerd_config",
  "node_pool_defaults.node_config_defaults.gcfs_config",
  "node_version",
];

/** Any part of these recreates a pool's nodes, but for those that GKE sets on running ones. */
const recreatingPool = ["node_config", "network_config", "version"];
const setInPlace = /^node_config\.(labels|taint|tags|resource_manager_tags)\b/;

function alters({ fields = [] }: Change, settings: readonly string[]): FieldChange[] {
  return fields.filter(({ path }) => settings.some((setting) => overlaps(path, setting)));
}

export function impactOnCluster(change: Change, { running, wanted }: Affected): Impact {
  if (destroys(change)) return outage;
  return alters(change, recreatingCluster).length > 0 ? restartOf((running ?? wanted)?.nodePools ?? []) : noImpact;
}

/** The part of a pool that a field takes away: fewer nodes in each zone, or some of its zones. */
function shareRemoved({ path, before, after }: FieldChange): number {
  if (path === "node_count" && typeof before === "number" && typeof after === "number" && after < before) {
    return 1 - after / before;
  }
  if (path !== "node_locations" || !Array.isArray(before) || !Array.isArray(after) || before.length === 0) return 0;
  return before.filter((zone) => !after.includes(zone)).length / before.length;
}

function partOf({ minNodes, maxNodes }: PoolSummary, share: number): Pick<PoolSummary, "minNodes" | "maxNodes"> {
  return { minNodes: Math.round(minNodes * share), maxNodes: Math.round(maxNodes * share) };
}

export function impactOnPool(change: Change, { running, wanted }: Affected): Impact {
  const pools = [...(running?.nodePools ?? []), ...(wanted?.nodePools ?? [])];
  const pool = pools.find(({ name }) => `${change.cluster}/${name}` === change.name);
  const leavesNoNode = !wanted?.nodePools.some(({ maxNodes }) => maxNodes > 0);
  // A pool that is in neither file is one that a replacement left behind, and no larger than the largest.
  const size = pool ?? { minNodes: 0, maxNodes: Math.max(0, ...pools.map(({ maxNodes }) => maxNodes)) };
  if (destroys(change)) return leavesNoNode ? outage : restartOf([size]);
  if (alters(change, recreatingPool).some(({ path }) => !setInPlace.test(path))) return restartOf([size]);
  const kept = (change.fields ?? []).reduce((share, field) => share * (1 - shareRemoved(field)), 1);
  if (!pool || kept === 1) return noImpact;
  return leavesNoNode ? outage : restartOf([partOf(pool, 1 - kept)]);
}

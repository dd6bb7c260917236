import type { LiveCluster, LivePool } from "../gke/api.ts";
import { podBlockOf, surgeOf } from "./demand.ts";
import type { LiveTenant } from "./live.ts";

/** The fewest and the most nodes of a pool, over all its zones. */
export function sizeOfPool(pool: LivePool, cluster: LiveCluster): { zones: number; least: number; nodes: number } {
  const zones = (pool.locations ?? cluster.locations)?.length || 1;
  const fixed = (pool.initialNodeCount ?? 0) * zones;
  if (!pool.autoscaling?.enabled) return { zones, least: fixed, nodes: fixed };
  const { minNodeCount = 0, maxNodeCount = 0, totalMinNodeCount, totalMaxNodeCount } = pool.autoscaling;
  return { zones, least: totalMinNodeCount || minNodeCount * zones, nodes: totalMaxNodeCount || maxNodeCount * zones };
}

function readPool(pool: LivePool, cluster: LiveCluster): LiveTenant["pools"][number] {
  const { upgradeSettings = { maxSurge: 1 } } = pool;
  const { zones, nodes } = sizeOfPool(pool, cluster);
  const maxPods = (pool.maxPodsConstraint ?? cluster.defaultMaxPodsConstraint)?.maxPodsPerNode ?? 110;
  return {
    nodes,
    surge: surgeOf(nodes, zones, {
      blueGreen: upgradeSettings.strategy === "BLUE_GREEN",
      maxSurge: upgradeSettings.maxSurge ?? 0,
    }),
    block: podBlockOf(Number(maxPods)),
    podRange: pool.networkConfig?.podRange,
  };
}

export function readCluster(cluster: LiveCluster, project: string, ours: boolean): LiveTenant {
  const { ipAllocationPolicy: ranges, privateClusterConfig: plane } = cluster;
  const pools = (cluster.nodePools ?? []).map((pool) => readPool(pool, cluster));
  // A pool that was resized still shows its first size, and only the cluster's total gives it away.
  const unseen = (cluster.currentNodeCount ?? 0) - pools.reduce((total, { nodes }) => total + nodes, 0);
  const [first] = pools;
  const [, host, region, subnet] =
    /projects\/([^/]+)\/regions\/([^/]+)\/subnetworks\/([^/]+)$/.exec(cluster.networkConfig?.subnetwork ?? "") ?? [];
  return {
    name: cluster.name,
    project,
    ours,
    subnet: `${host}/${region}/${subnet}`,
    podRange: ranges?.clusterSecondaryRangeName || undefined,
    serviceRange: ranges?.servicesSecondaryRangeName || undefined,
    controlPlaneCidr: plane?.masterIpv4CidrBlock || undefined,
    endpointInSubnet: !plane?.masterIpv4CidrBlock && !plane?.privateEndpointSubnetwork,
    pools: first && unseen > 0 ? [...pools, { ...first, nodes: unseen, surge: 0 }] : pools,
  };
}

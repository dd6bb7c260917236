import type { ClusterSummary } from "../engine/summary.ts";
import type { Cluster } from "../spec/fleet.ts";

export function kubeadmSummary(
  { name, platform, protect, spec }: Cluster<{ version: string }>,
  pools: readonly { name: string; nodes: number }[],
): ClusterSummary {
  return {
    name,
    platform,
    version: spec.version,
    labels: {},
    protect,
    private: true,
    nodePools: pools.map((pool) => ({ name: pool.name, spot: false, minNodes: pool.nodes, maxNodes: pool.nodes })),
  };
}

/** The guard's name for the NFS storage of each cluster that has some. */
export function storageNames(clusters: readonly Cluster<{ nfs?: unknown }>[]): string[] {
  return clusters.filter(({ spec }) => spec.nfs).map(({ name }) => `${name}/nfs`);
}

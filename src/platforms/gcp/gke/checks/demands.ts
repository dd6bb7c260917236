import { formatCidr, readCidr } from "../../../../addresses/cidr.ts";
import { type Cluster, clustersOf, type Fleet, sectionsOf } from "../../../../spec/fleet.ts";
import { regionOf } from "../../names.ts";
import { type PodDemand, type PoolDemand, surgeOf } from "../../network/demand.ts";
import { gcpSections } from "../../schema.ts";
import type { GkePool } from "../pool-schema.ts";
import { type GkeSpec, gkeCluster } from "../schema.ts";
import { valueAt } from "../settings/paths.ts";

export function locationOf(fleet: Fleet, spec: GkeSpec): string {
  return spec.location ?? sectionsOf(fleet, gcpSections).gcp?.region ?? "";
}

export function poolDemand(
  { name: cluster, spec }: Cluster<GkeSpec>,
  location: string,
  name: string,
  pool: GkePool,
): PoolDemand {
  const count = pool.nodesPerZone;
  const upgrade = { blueGreen: pool.upgrade.strategy === "blueGreen", maxSurge: pool.upgrade.maxSurge };
  const zones = new Set(pool.zones ?? spec.zones).size || (location === regionOf(location) ? 3 : 1);
  const total = Number(valueAt(pool.overrides, "autoscaling.total_max_node_count"));
  const nodes = total || zones * (typeof count === "number" ? count : count.max);
  const at = ["clusters", cluster, "nodePools", name, "nodesPerZone"];
  return {
    name,
    zones,
    nodes,
    surge: surgeOf(nodes, zones, upgrade),
    maxPods: pool.maxPodsPerNode ?? spec.maxPodsPerNode,
    upgrade,
    size: total ? undefined : { at, min: typeof count === "number" ? undefined : count.min },
    podRange: pool.podRange,
  };
}

/** What each GKE cluster asks of the networks. */
export function gkeDemands(fleet: Fleet): PodDemand[] {
  return clustersOf(fleet, gkeCluster).map((cluster) => {
    const { name, spec } = cluster;
    const location = locationOf(fleet, spec);
    const controlPlane = readCidr(spec.private?.controlPlaneCidr ?? "").value;
    return {
      kind: "pods",
      cluster: name,
      region: regionOf(location),
      network: spec.network,
      subnet: spec.subnet,
      private: spec.private !== undefined,
      controlPlaneCidr: controlPlane && formatCidr(controlPlane),
      endpointInSubnet: !controlPlane && !valueAt(spec.overrides, "private_cluster_config.private_endpoint_subnetwork"),
      ingressInSubnet: spec.addons.ingress?.public === false,
      ownsServiceRange: valueAt(spec.overrides, "dns_config.cluster_dns_scope") === "VPC_SCOPE",
      pools: Object.entries(spec.nodePools).map(([label, pool]) => poolDemand(cluster, location, label, pool)),
    };
  });
}

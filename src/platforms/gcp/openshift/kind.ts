import { clustersOf, type Fleet } from "../../../spec/fleet.ts";
import type { ClusterKind } from "../../platform.ts";
import type { BuildInput } from "../build-input.ts";
import { groupsOf, regionOfCluster } from "./groups.ts";
import { type OpenshiftSpec, openshiftCluster } from "./schema.ts";

/** The installer refuses a project without the first six. */
const apis = ["compute", "cloudresourcemanager", "dns", "iam", "iamcredentials", "serviceusage", "storage"];

/** Each cluster has a root of its own, so the environment's root only enables the APIs. */
export function enableOpenshiftApis({ fleet, project }: BuildInput): void {
  if (clustersOf(fleet, openshiftCluster).length > 0) for (const name of apis) project.api(name);
}

export function seedOpenshift(fleet: Fleet): Record<string, unknown> {
  const clusters = clustersOf(fleet, openshiftCluster);
  const images = clusters.flatMap((cluster) => [cluster, ...groupsOf(cluster)].flatMap(({ spec }) => spec.image ?? []));
  const tags = clusters.flatMap(({ spec }) => spec.tags);
  return clusters.length > 0 ? { openshift: { images, tags } } : {};
}

export const openshiftKind: ClusterKind<OpenshiftSpec> = {
  name: "openshift",
  schema: openshiftCluster,
  summary(cluster, fleet) {
    const { name, platform, protect, spec } = cluster;
    const nodePools = Object.entries(spec.nodePools).map(([pool, { machineType, count }]) => ({
      name: pool,
      machineType,
      spot: false,
      minNodes: count,
      maxNodes: count,
    }));
    const location = regionOfCluster(fleet, cluster);
    return { name, platform, location, version: spec.version, labels: spec.labels, protect, private: true, nodePools };
  },
};

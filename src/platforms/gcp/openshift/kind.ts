import { minorNumberOf } from "../../../base/versions.ts";
import { clustersOf, type Fleet } from "../../../spec/fleet.ts";
import type { ClusterKind } from "../../platform.ts";
import type { BuildInput } from "../build-input.ts";
import type { MachineUse, NetworkDemand } from "../network/demand.ts";
import { clusterRangesOf } from "./checks/network.ts";
import { groupsOf, type OpenshiftCluster, ownMachineNetworks, regionOfCluster, workerCount } from "./groups.ts";
import { ownSubnetRanges } from "./resources/network.ts";
import { type OpenshiftSpec, openshiftCluster } from "./schema.ts";
import { openshiftRisks, openshiftSummary } from "./summary.ts";

function demandOf(fleet: Fleet, cluster: OpenshiftCluster): NetworkDemand {
  const { name, spec } = cluster;
  const base = { cluster: name, region: regionOfCluster(fleet, cluster) };
  const [control, ...pools] = groupsOf(cluster);
  // Bootstrap and the API's internal load balancer are beside the control plane, and an internal router's with the workers.
  const masters: Omit<MachineUse, "at"> = { machines: control.spec.count, surge: 1, endpoints: 1 };
  const router = spec.publish === "Internal" ? 1 : 0;
  if (control.subnet === undefined) {
    const at = ["clusters", name, "machineNetworks"];
    const [whole = ""] = ownMachineNetworks(spec);
    const ranges = ownSubnetRanges(whole);
    const workers = { machines: workerCount(spec), surge: 0, endpoints: router };
    return {
      ...base,
      kind: "own",
      network: `${name}-network`,
      whole,
      uses: [
        { ...masters, at, subnet: `${name}-master-subnet`, cidr: ranges.master },
        { ...workers, at, subnet: `${name}-worker-subnet`, cidr: ranges.worker },
      ],
    };
  }
  return {
    ...base,
    kind: "machines",
    nat: true,
    outside: clusterRangesOf(cluster),
    uses: [
      {
        ...masters,
        endpoints: pools.length > 0 ? 1 : 1 + router,
        at: [...control.at, "subnet"],
        subnet: control.subnet,
      },
      ...pools.map(({ at, subnet = "", spec: { count } }, index) => ({
        at: [...at, "subnet"],
        subnet,
        machines: count,
        surge: 0,
        endpoints: index === 0 ? router : 0,
      })),
    ],
  };
}

export function openshiftDemands(fleet: Fleet): NetworkDemand[] {
  return clustersOf(fleet, openshiftCluster).map((cluster) => demandOf(fleet, cluster));
}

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
  summary: openshiftSummary,
  // OpenShift 4.20 is Kubernetes 1.33, and each of its minor versions is the next of Kubernetes.
  kubernetesMinorOf: (version) => minorNumberOf(version) + 13,
  risks: openshiftRisks,
  attributes: {
    project: ({ top }) => top("gcp", "project"),
    location: ({ own, top }) => own("region") ?? top("gcp", "region"),
    region: ({ own, top }) => own("region") ?? top("gcp", "region"),
  },
};

import { clustersOf, type Fleet } from "../../../spec/fleet.ts";
import type { MachineUse, NetworkDemand } from "../network/demand.ts";
import { clusterRangesOf } from "./checks/ranges.ts";
import { groupsOf, type OpenshiftCluster, ownMachineNetworks, regionOfCluster, workerCount } from "./groups.ts";
import { ownSubnetRanges } from "./resources/network.ts";
import { openshiftCluster } from "./schema.ts";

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

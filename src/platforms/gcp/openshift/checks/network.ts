import { contains, overlaps, parseCidr } from "../../../../addresses/cidr.ts";
import { sum } from "../../../../base/collections.ts";
import { type Diagnostic, error, type Path, warning } from "../../../../diagnostics/diagnostic.ts";
import type { Fleet } from "../../../../spec/fleet.ts";
import type { OutsideRange } from "../../network/demand.ts";
import {
  type DeclaredSubnet,
  declaredSubnet,
  groupsOf,
  type OpenshiftCluster,
  ownMachineNetworks,
  workerCount,
} from "../groups.ts";

/** OVN-Kubernetes uses these inside every node. */
const reservedByOvn = { join: "100.64.0.0/16", transit: "100.88.0.0/16", masquerade: "169.254.0.0/17" };
const dockerBridge = "172.17.0.0/16";

function overlap(one: string, other: string): boolean {
  return overlaps(parseCidr(one), parseCidr(other));
}

/** The ranges that exist only inside the cluster. */
export function clusterRangesOf({ name, spec }: OpenshiftCluster): OutsideRange[] {
  const at = (key: string, index: number): Path => ["clusters", name, key, index];
  return [
    ...spec.clusterNetworks.map(({ cidr }, index) => ({
      label: "cluster network",
      cidr,
      at: at("clusterNetworks", index),
    })),
    ...spec.serviceNetworks.map((cidr, index) => ({
      label: "service network",
      cidr,
      at: at("serviceNetworks", index),
    })),
  ];
}

function checkReserved({ label, cidr, at }: OutsideRange): Diagnostic[] {
  const clashes = Object.entries(reservedByOvn)
    .filter(([, kept]) => overlap(cidr, kept))
    .map(([use, kept]) =>
      error("openshift-range", `the ${label} ${cidr} overlaps ${kept}, the ${use} subnet of OVN-Kubernetes`, {
        at,
        hint: `choose a range outside ${Object.values(reservedByOvn).join(", ")}`,
      }),
    );
  if (!overlap(cidr, dockerBridge)) return clashes;
  const hint = "choose another range if machines that run Docker must reach the cluster";
  return [
    ...clashes,
    warning("openshift-range", `the ${label} ${cidr} overlaps Docker's bridge, ${dockerBridge}`, { at, hint }),
  ];
}

function checkDisjoint(ranges: readonly OutsideRange[]): Diagnostic[] {
  return ranges.flatMap((one, index) =>
    ranges
      .slice(index + 1)
      .filter((other) => overlap(one.cidr, other.cidr))
      .map((other) =>
        error("openshift-range", `the ${one.label} ${one.cidr} overlaps the ${other.label} ${other.cidr}`, {
          at: one.at,
          hint: "move one of them: machineNetworks, clusterNetworks and serviceNetworks must not overlap",
        }),
      ),
  );
}

function checkPodRanges({ name, spec }: OpenshiftCluster): Diagnostic[] {
  const at = ["clusters", name, "clusterNetworks"];
  const shared = spec.clusterNetworks[0]?.hostPrefix ?? 0;
  const problems = spec.clusterNetworks.flatMap(({ cidr, hostPrefix }, index) => {
    const details = { at: [...at, index], hint: `write { cidr: ${cidr}, hostPrefix: ${shared} }` };
    if (hostPrefix < parseCidr(cidr).prefix) {
      const hint = "widen the range, or raise hostPrefix";
      return error("openshift-range", `each node takes a /${hostPrefix}, and ${cidr} is smaller`, { ...details, hint });
    }
    const message = `every cluster network needs the same hostPrefix, and there are ${shared} and ${hostPrefix}`;
    return hostPrefix === shared ? [] : error("openshift-range", message, details);
  });
  if (problems.length > 0) return problems;
  const capacity = sum(spec.clusterNetworks, ({ cidr }) => 2 ** (shared - parseCidr(cidr).prefix));
  const nodes = spec.controlPlane.count + workerCount(spec);
  if (nodes <= capacity) return [];
  return [
    error("openshift-range", `the cluster network has room for ${capacity} nodes, and ${name} has ${nodes}`, {
      at,
      notes: [`each node takes a /${shared}, those of the control plane too`],
      hint: `use a /${shared - Math.ceil(Math.log2(nodes))} or wider, or raise hostPrefix`,
    }),
  ];
}

function checkServiceRange({ name, spec }: OpenshiftCluster): Diagnostic[] {
  const [cidr] = spec.serviceNetworks;
  if (!cidr || parseCidr(cidr).prefix >= 12) return [];
  const details = {
    at: ["clusters", name, "serviceNetworks", 0],
    hint: "use a /12 or narrower, such as 172.30.0.0/16",
  };
  return [error("openshift-range", `the service network ${cidr} is wider than /12`, details)];
}

/** The rules about the ranges of declared subnets. Some are known only once they are allocated or looked up. */
export function checkSubnetRanges(
  cluster: OpenshiftCluster,
  rangeOf: (subnet: string) => string | undefined,
): Diagnostic[] {
  const { machineNetworks } = cluster.spec;
  const places = new Map(
    groupsOf(cluster)
      .toReversed()
      .map(({ subnet, at }) => [subnet, [...at, "subnet"]]),
  );
  return [...places].flatMap(([subnet, at]) => {
    const cidr = subnet && rangeOf(subnet);
    if (!cidr) return [];
    if (!machineNetworks) return checkReserved({ label: `subnet ${subnet} at`, cidr, at });
    if (machineNetworks.some((network) => contains(parseCidr(network), parseCidr(cidr).first))) return [];
    const hint = `add ${cidr} to machineNetworks, or leave that key out`;
    return error("openshift-range", `the subnet ${subnet} (${cidr}) is in no machine network`, { at, hint });
  });
}

export function checkRanges(cluster: OpenshiftCluster): Diagnostic[] {
  const { name, spec } = cluster;
  const machines = spec.controlPlane.subnet === undefined ? ownMachineNetworks(spec) : (spec.machineNetworks ?? []);
  const machineRanges = machines.map((cidr, index) => ({
    label: "machine network",
    cidr,
    at: ["clusters", name, "machineNetworks", index],
  }));
  // An overlap is reported at the earlier range. The default machine network has no line in the file, so it goes last.
  const ranges = spec.machineNetworks
    ? [...machineRanges, ...clusterRangesOf(cluster)]
    : [...clusterRangesOf(cluster), ...machineRanges];
  return [
    ...checkDisjoint(ranges),
    ...ranges.flatMap(checkReserved),
    ...checkPodRanges(cluster),
    ...checkServiceRange(cluster),
  ];
}

function checkOwnVpc(cluster: OpenshiftCluster): Diagnostic[] {
  const { name, spec } = cluster;
  const strays = groupsOf(cluster)
    .filter(({ subnet }) => subnet !== undefined)
    .map(({ pool, at }) =>
      error("openshift-network", `the pool ${pool} names a subnet, and the control plane does not`, {
        at: [...at, "subnet"],
        hint: "set controlPlane.subnet too, or neither for a VPC of the cluster's own",
      }),
    );
  if (strays.length > 0 || spec.publish === "External") return strays;
  return [
    warning("openshift-network", `${name} is Internal in a new VPC of its own, to which nothing has a route`, {
      at: ["clusters", name, "publish"],
      hint: "put it in a VPC that this machine or its apiProxy reaches, with controlPlane.subnet",
    }),
  ];
}

function checkRights({ name, spec }: OpenshiftCluster, { networkName, network }: DeclaredSubnet): Diagnostic[] {
  const found: Diagnostic[] = [];
  if (network.existing && !network.manage.includes("firewalls") && spec.firewallRules !== false) {
    const severity = spec.firewallRules ? error : warning;
    found.push(
      severity("openshift-network", `Keelyard may not make the firewall rules of ${name} in ${networkName}`, {
        at: ["clusters", name, ...(spec.firewallRules ? ["firewallRules"] : ["controlPlane", "subnet"])],
        hint: "add firewalls to that network's `manage`, or write `firewallRules: false` and have its owner make them",
      }),
    );
  }
  if (network.project !== undefined && spec.credentials.mode === "Mint") {
    const details = { at: ["clusters", name, "credentials", "mode"], hint: "use Passthrough or Manual" };
    found.push(error("openshift-credentials", "the installer refuses Mint mode on a Shared VPC", details));
  }
  return found;
}

/** A subnet that is not declared at all is reported by the address planner. */
export function checkNetwork(fleet: Fleet, cluster: OpenshiftCluster): Diagnostic[] {
  const [control, ...pools] = groupsOf(cluster);
  if (control.subnet === undefined) return checkOwnVpc(cluster);
  const home = declaredSubnet(fleet, control.subnet);
  if (!home) return [];
  const elsewhere = pools.flatMap(({ subnet, at }) => {
    const networkName = declaredSubnet(fleet, subnet)?.networkName ?? home.networkName;
    if (networkName === home.networkName) return [];
    const details = { at: [...at, "subnet"], hint: `use a subnet of ${home.networkName}` };
    return error(
      "openshift-network",
      `${subnet} is in ${networkName}, and the control plane in ${home.networkName}`,
      details,
    );
  });
  return [
    ...elsewhere,
    ...checkRights(cluster, home),
    ...checkSubnetRanges(cluster, (subnet) => declaredSubnet(fleet, subnet)?.subnet.nodes),
  ];
}

import type { Scene } from "../../frame/emulator.ts";
import { computeResources } from "../compute/collection.ts";
import { parsePath, pathOf } from "../compute/links.ts";
import { endLeases, leasesOn, type SecondaryRange, type Subnet, setLease } from "../compute/occupancy.ts";
import { insertResource, readResource, saveResource } from "../compute/store.ts";
import { rangesOf, subnetsOf } from "../compute/subnet-ranges.ts";
import { googleError } from "../errors.ts";
import { blockOf, overlap, parseBlock, toAddress } from "../ipv4.ts";
import { lastPart, valueAt } from "../requests.ts";
import { type ClusterRow, clusters, hashOf } from "./model.ts";

const subnetOf = (scene: Scene, row: ClusterRow): Subnet =>
  readResource<Subnet>(scene, row.cluster.networkConfig.subnetwork);

function takenRanges(scene: Scene, row: ClusterRow): string[] {
  return subnetsOf(scene, row.cluster.networkConfig.network).flatMap(rangesOf);
}

/** `wanted` is a CIDR, or a size such as `/14`. */
function freeRange(scene: Scene, row: ClusterRow, wanted: string): string {
  if (!wanted.startsWith("/")) return wanted;
  const taken = takenRanges(scene, row).map(blockOf);
  const { first, size } = blockOf("10.0.0.0/9");
  const prefix = Number(wanted.slice(1));
  const step = 2 ** (32 - prefix);
  for (let at = first; at + step <= first + size; at += step) {
    if (!taken.some((block) => overlap(block, { first: at, size: step, prefix }))) return `${toAddress(at)}${wanted}`;
  }
  const network = lastPart(row.cluster.networkConfig.network);
  throw googleError(
    400,
    `The network "${network}" does not have available private IP space in 10.0.0.0/9 to reserve a ${wanted} block.`,
  );
}

/** Adds a secondary range that belongs to the cluster. */
export function makeRange(scene: Scene, row: ClusterRow, rangeName: string, wanted: string): SecondaryRange {
  const subnet = subnetOf(scene, row);
  if (parsePath(pathOf(subnet.selfLink)).project !== row.project) {
    throw googleError(400, "A cluster in a Shared VPC must name secondary ranges that already exist.");
  }
  const range = { rangeName, ipCidrRange: freeRange(scene, row, wanted) };
  saveResource(scene, pathOf(subnet.selfLink), {
    ...subnet,
    secondaryIpRanges: [...(subnet.secondaryIpRanges ?? []), range],
  });
  row.made.ranges.push(rangeName);
  return range;
}

export function namedRange(scene: Scene, row: ClusterRow, role: "Pod" | "Services", name: string): SecondaryRange {
  const subnet = subnetOf(scene, row);
  const range = subnet.secondaryIpRanges?.find(({ rangeName }) => rangeName === name);
  if (!range) {
    throw googleError(
      400,
      `${role} secondary range "${name}" not found in network "${subnet.network}", subnetwork "${subnet.name}".`,
    );
  }
  const { prefix } = blockOf(range.ipCidrRange);
  if (role === "Pod" && prefix > 24)
    throw googleError(400, `Pod secondary range '${name}' must have a CIDR block of at least /24`);
  if (role === "Services" && (prefix > 28 || prefix < 16)) {
    throw googleError(400, `Services secondary range '${name}' must have a CIDR block from /28 to /16`);
  }
  const rivals = leasesOn(scene, pathOf(subnet.selfLink), name).flatMap(
    ({ holder }) => clusters(scene.world).peek(holder) ?? [],
  );
  const vpcScope = ({ cluster }: ClusterRow): boolean =>
    valueAt(cluster, "networkConfig.dnsConfig.clusterDnsScope") === "VPC_SCOPE";
  const excludes = (other: ClusterRow): boolean => {
    const policy = other.cluster.ipAllocationPolicy;
    if (other.made.ranges.includes(name) || policy.additionalPodRangesConfig?.podRangeNames?.includes(name))
      return true;
    if ((policy.servicesSecondaryRangeName === name) !== (role === "Services")) return true;
    return role === "Services" && (vpcScope(row) || vpcScope(other) || /^gke-.*-services-[a-f0-9]{8}/.test(name));
  };
  if (rivals.some((other) => other.path !== row.path && excludes(other))) {
    const where = `network ${lastPart(subnet.network)}, subnetwork ${subnet.name}`;
    throw googleError(400, `${role} range ${name} in ${where} is already used by another cluster.`);
  }
  return range;
}

export function claimRange(scene: Scene, row: ClusterRow, range: string): void {
  setLease(scene, row.cluster.networkConfig.subnetwork, { holder: row.path, range, count: 0 });
}

export function releaseRange(scene: Scene, row: ClusterRow, range: string): void {
  const user = row.cluster.nodePools.find((pool) => pool.networkConfig.podRange === range);
  if (user)
    throw googleError(400, `Pod range "${range}" is used by the node pool "${user.name}".`, "failedPrecondition");
  endLeases(scene, row.path, `${row.cluster.networkConfig.subnetwork}|${range}|`);
}

/** Finds or makes the pod and service ranges, and completes the cluster's allocation policy. */
export function assignRanges(scene: Scene, row: ClusterRow): void {
  const { cluster } = row;
  const policy = cluster.ipAllocationPolicy;
  const { clusterSecondaryRangeName: podName, servicesSecondaryRangeName: serviceName } = policy;
  const managedServices = "34.118.224.0/20";
  if (!policy.useIpAliases) {
    if (parsePath(cluster.networkConfig.network).project !== row.project)
      throw googleError(400, "A cluster in a Shared VPC must be VPC-native.");
    cluster.clusterIpv4Cidr = freeRange(scene, row, String(cluster.clusterIpv4Cidr || "/14"));
    cluster.servicesIpv4Cidr = managedServices;
    return;
  }
  if (podName && podName === serviceName) {
    throw googleError(
      400,
      `Pod secondary range name (${podName}) should not be the same as service secondary range name.`,
    );
  }
  const own = (role: string): string => `gke-${cluster.name}-${role}-${hashOf(row)}`;
  const pods = podName
    ? namedRange(scene, row, "Pod", podName)
    : makeRange(scene, row, own("pods"), policy.clusterIpv4CidrBlock || "/14");
  if (!podName && blockOf(pods.ipCidrRange).prefix > 21)
    throw googleError(400, "Cluster CIDR range must be /21 or larger.");
  const serviceBlock = policy.servicesIpv4CidrBlock === managedServices ? undefined : policy.servicesIpv4CidrBlock;
  const services = serviceName
    ? namedRange(scene, row, "Services", serviceName)
    : serviceBlock
      ? makeRange(scene, row, own("services"), serviceBlock)
      : undefined;
  for (const range of [pods, services]) if (range) claimRange(scene, row, range.rangeName);
  const cidrs = { clusterIpv4Cidr: pods.ipCidrRange, servicesIpv4Cidr: services?.ipCidrRange ?? managedServices };
  Object.assign(cluster, cidrs);
  Object.assign(policy, cidrs, {
    clusterSecondaryRangeName: pods.rangeName,
    servicesSecondaryRangeName: services?.rangeName,
    clusterIpv4CidrBlock: cidrs.clusterIpv4Cidr,
    servicesIpv4CidrBlock: cidrs.servicesIpv4Cidr,
  });
}

/** GKE makes a subnet of the control plane's /28. Gives its path. */
export function makeEndpointSubnet(scene: Scene, row: ClusterRow, cidr: string): string {
  const { network, subnetwork, defaultEnablePrivateNodes } = row.cluster.networkConfig;
  const block = parseBlock(cidr);
  if (block?.prefix !== 28) throw googleError(400, `The master_ipv4_cidr ${cidr} must be a /28 range.`);
  if (!defaultEnablePrivateNodes) throw googleError(400, "The master_ipv4_cidr can be set only with private nodes.");
  const clash = [...takenRanges(scene, row), "172.17.0.0/16"].find((each) => overlap(blockOf(each), block));
  if (clash) throw googleError(400, `The given master_ipv4_cidr ${cidr} overlaps with an existing network ${clash}.`);
  const name = `gke-${row.cluster.name}-${hashOf(row)}-pe-subnet`;
  row.made.subnet = insertResource(scene, parsePath(subnetwork).scope, "subnetworks", {
    name,
    network,
    ipCidrRange: cidr,
  });
  return row.made.subnet;
}

/** Its leases must have ended. */
export function removeMadeRanges(scene: Scene, row: ClusterRow): void {
  const path = row.cluster.networkConfig.subnetwork;
  if (row.made.subnet) computeResources(scene.world).delete(row.made.subnet);
  if (row.made.ranges.length === 0) return;
  const subnet = subnetOf(scene, row);
  const stays = ({ rangeName }: SecondaryRange): boolean =>
    !row.made.ranges.includes(rangeName) || leasesOn(scene, path, rangeName).length > 0;
  saveResource(scene, path, { ...subnet, secondaryIpRanges: subnet.secondaryIpRanges?.filter(stays) });
}

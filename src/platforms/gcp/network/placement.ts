import type { Choices } from "../../../addresses/choices.ts";
import { readCidr } from "../../../addresses/cidr.ts";
import { type Diagnostic, error, type Path } from "../../../diagnostics/diagnostic.ts";
import { type Fleet, sectionsOf } from "../../../spec/fleet.ts";
import { hintAmong, listNames } from "../../../spec/names.ts";
import { derivedName } from "../names.ts";
import { type GcpSettings, gcpSections } from "../schema.ts";
import { addRange, byName, createSubnet, createVpc, declareVpc, namedRange } from "./declared.ts";
import { type MachineUse, type NetworkDemand, type OwnNetworkDemand, type PodDemand, podBlockOf } from "./demand.ts";
import { adoptedKind, clustersIn, rangeOf, type Subnet, type SubnetUser, type Vpc } from "./model.ts";
import { networkSections } from "./schema.ts";

/** The name of a cluster's own subnet. Fleets and environments may share a host project. Changing it replaces clusters. */
function ownSubnetName(fleet: Pick<Fleet, "name" | "environment">, cluster: string): string {
  return derivedName([fleet.name, ...(fleet.environment === undefined ? [] : [fleet.environment]), cluster], 63);
}

function hintFor(name: string, known: string[], otherwise: string): string {
  return known.length > 0 ? hintAmong(name, known) : otherwise;
}

function loadMachines(subnet: Subnet, cluster: string, { machines, surge, endpoints }: MachineUse): void {
  subnet.ranges[0]?.loads.push({ cluster, nodes: machines, surge, endpoints, block: 1 });
}

function loadPods(subnet: Subnet, demand: SubnetUser): void {
  const { cluster, controlPlaneCidr, ranges } = demand;
  const idle = { cluster, nodes: 0, surge: 0, endpoints: 0, block: 1 };
  const nodes = subnet.ranges[0];
  const pods = ranges
    ? namedRange(subnet, "pods", ranges.pods)
    : (rangeOf(subnet, "pods") ?? addRange(subnet, "pods", { name: "pods" }));
  if (ranges?.services) namedRange(subnet, "services", ranges.services);
  subnet.users.push(demand);
  subnet.nat ||= demand.private;
  nodes?.loads.push({ ...idle, endpoints: Number(demand.endpointInSubnet) + Number(demand.ingressInSubnet ?? false) });
  for (const pool of demand.pools) {
    const load = { ...idle, pool, nodes: pool.nodes, surge: pool.surge };
    const range = pool.podRange === undefined ? pods : namedRange(subnet, "pods", pool.podRange);
    nodes?.loads.push(load);
    range.loads.push({ ...load, block: podBlockOf(pool.maxPods) });
  }
  if (pods.loads.at(-1)?.cluster !== cluster) pods.loads.push({ ...idle, block: podBlockOf(110) });
  if (controlPlaneCidr !== undefined && readCidr(controlPlaneCidr).value) {
    const range = addRange(subnet, "controlPlane", { cidr: controlPlaneCidr });
    Object.assign(range, {
      at: ["clusters", cluster, "private", "controlPlaneCidr"],
      origin: "written",
      loads: [idle],
    });
  }
}

function ownNetwork({ cluster, network, region, uses, whole }: OwnNetworkDemand, settings: GcpSettings): Vpc {
  const vpc = createVpc(network, ["clusters", cluster], settings);
  vpc.whole = readCidr(whole ?? "").value;
  for (const use of uses) {
    let subnet = vpc.subnets.find(({ name }) => name === use.subnet);
    if (!subnet) {
      subnet = createSubnet(vpc, { name: use.subnet, region, at: use.at, owner: cluster });
      addRange(subnet, "nodes", { cidr: use.cidr }).at = use.at;
    }
    loadMachines(subnet, cluster, use);
  }
  return vpc;
}

/** Puts each cluster into its subnet, and makes the subnets and ranges that the file only implies. */
export function placeClusters(
  fleet: Fleet,
  demands: readonly NetworkDemand[],
  chosen: Choices,
  found: Diagnostic[],
): Vpc[] {
  const { gcp: settings, networks = {} } = sectionsOf(fleet, { ...gcpSections, ...networkSections });
  if (!settings) return [];
  const vpcs = new Map(
    byName(networks).map(([name, spec]) => [name, declareVpc(name, spec, settings, fleet.document)]),
  );
  const declared = new Map<string, Subnet[]>();
  for (const subnet of [...vpcs.values()].flatMap(({ subnets }) => subnets)) {
    if (!subnet.proxy) declared.set(subnet.name, [...(declared.get(subnet.name) ?? []), subnet]);
  }
  const firstUser = new Map<Subnet, string>();
  const adopted = chosen[adoptedKind] ?? {};

  function named(name: string, at: Path, within?: Vpc): Subnet | undefined {
    const matches = (declared.get(name) ?? []).filter(({ vpc }) => vpc === (within ?? vpc));
    if (matches.length === 1) return matches[0];
    if (matches.length > 1) {
      const message = `${listNames(matches.map(({ vpc }) => vpc.name))} each have a subnet ${name}`;
      found.push(
        error("subnet-ambiguous", message, { at, hint: "name the cluster's `network` too, or rename a subnet" }),
      );
      return undefined;
    }
    const known = within ? Object.keys(within.spec?.subnets ?? {}) : [...declared.keys()];
    const hint = hintFor(
      name,
      known,
      "declare it under networks.NAME.subnets, with `existing: true` if it is someone else's",
    );
    found.push(error("subnet-unknown", `${within?.name ?? "the file"} declares no subnet ${name}`, { at, hint }));
    return undefined;
  }

  function homeOf({ cluster, network, subnet, region }: PodDemand): Subnet | undefined {
    const at = ["clusters", cluster];
    const vpc = network === undefined ? undefined : vpcs.get(network);
    if (network !== undefined && !vpc) {
      const hint = hintFor(network, [...vpcs.keys()], `add \`networks: { ${network}: {} }\``);
      found.push(error("network-unknown", `the file declares no network ${network}`, { at: [...at, "network"], hint }));
      return undefined;
    }
    if (subnet !== undefined) return named(subnet, [...at, "subnet"], vpc);
    if (!vpc) {
      const hint = `add \`network: ${[...vpcs.keys()][0] ?? "NAME"}\` for a subnet of its own, or \`subnet: NAME\` to share one`;
      found.push(error("network-missing", `${cluster} names neither a network nor a subnet`, { at, hint }));
      return undefined;
    }
    const came = adopted[`${vpc.name}/${cluster}`]?.subnet;
    const name = came ?? ownSubnetName(fleet, cluster);
    const own =
      declared.get(name)?.find((one) => one.vpc === vpc) ??
      createSubnet(vpc, { name, region, at: [...at, "network"], existing: vpc.existing && came !== undefined });
    if (own.ranges.length === 0) {
      addRange(own, "nodes");
      if (came) declared.set(name, [...(declared.get(name) ?? []), own]);
    }
    own.owner = cluster;
    return own;
  }

  function enter(subnet: Subnet, { cluster, region }: NetworkDemand, at: Path): void {
    const pinned = subnet.vpc.spec?.subnets[subnet.name]?.region !== undefined;
    const first = firstUser.get(subnet);
    if (first === undefined) firstUser.set(subnet, cluster);
    if (!subnet.anchored) Object.assign(subnet, { region, anchored: true });
    if (subnet.region === region) return;
    const message = `${cluster} is in ${region}, and its subnet ${subnet.name} in ${subnet.region}${pinned ? "" : `, with ${first}`}`;
    found.push(
      error("region-mismatch", message, {
        at,
        hint: `move the cluster to ${subnet.region}, or give it a subnet in ${region}`,
      }),
    );
  }

  const own: Vpc[] = [];
  for (const demand of demands) {
    const { cluster } = demand;
    const entered = new Set<Vpc>();
    if (demand.kind === "pods") {
      const subnet = homeOf(demand);
      if (!subnet) continue;
      enter(subnet, demand, ["clusters", cluster, "location"]);
      const { subnet: came, pods, services } = adopted[`${subnet.vpc.name}/${cluster}`] ?? {};
      loadPods(subnet, came === subnet.name && pods ? { ...demand, ranges: { pods, services } } : demand);
      continue;
    }
    if (demand.kind === "own") {
      const vpc = ownNetwork(demand, settings);
      own.push(vpc);
      entered.add(vpc);
    }
    for (const use of demand.kind === "machines" ? demand.uses : []) {
      const subnet = named(use.subnet, use.at);
      if (!subnet) continue;
      enter(subnet, demand, use.at);
      loadMachines(subnet, cluster, use);
      subnet.nat ||= demand.kind === "machines" && demand.nat === true;
      entered.add(subnet.vpc);
    }
    for (const { obstacles } of entered) {
      for (const range of demand.outside ?? []) {
        const cidr = readCidr(range.cidr).value;
        if (cidr)
          obstacles.push({
            kind: "outside",
            name: `${range.label} of ${cluster}`,
            cidr,
            outside: { ...range, cluster },
          });
      }
    }
  }
  for (const subnet of firstUser.keys()) {
    if (clustersIn(subnet.ranges[0]?.loads ?? []).length > 1) subnet.owner = undefined;
  }
  return [...vpcs.values(), ...own];
}

import { formatCidr, halvesOf, parseCidr } from "../../../../addresses/cidr.ts";
import type { Value } from "../../../../tofu/expression.ts";
import { type Resource, ref, resource } from "../../../../tofu/resource.ts";
import { markText } from "../../mark.ts";
import { type GivenNetwork, isOnSharedVpc, type Machine, networkProjectOf } from "../blueprint.ts";
import { type Frame, placeOf } from "./frame.ts";

export interface Network {
  link: Value<string>;
  subnetOf(machine: Machine): Value<string>;
  resources: Resource[];
}

/** The control plane gets the lower half of the machine network, and workers the upper. */
export function ownSubnetRanges(machineNetwork: string): { master: string; worker: string } {
  const [lower, upper] = halvesOf(parseCidr(machineNetwork));
  return { master: formatCidr(lower), worker: formatCidr(upper) };
}

export function buildNetwork(frame: Frame): Network {
  const { network, region } = frame.blueprint;
  return network ? givenNetwork(network, region) : ownNetwork(frame);
}

function givenNetwork({ project, name }: GivenNetwork, region: string): Network {
  const base = `https://www.googleapis.com/compute/v1/projects/${project}`;
  return {
    link: `${base}/global/networks/${name}`,
    subnetOf: (machine): string => `${base}/regions/${region}/subnetworks/${machine.subnet}`,
    resources: [],
  };
}

/** The installer's manifests refer to the network and its subnets by these names. */
function ownNetwork(frame: Frame): Network {
  const { infraId, blueprint } = frame;
  const { project, region } = blueprint;
  const description = markText(frame.mark);
  const ranges = ownSubnetRanges(blueprint.machineNetworks[0] ?? "");
  const vpc = resource({
    type: "google_compute_network",
    name: "network",
    body: { project, name: `${infraId}-network`, description, auto_create_subnetworks: false },
  });
  const link = ref(vpc, "self_link");
  const router = resource({
    type: "google_compute_router",
    name: "router",
    body: { project, region, name: `${infraId}-router`, description, network: link },
  });
  const half = (role: "master" | "worker", ports: number): { subnet: Resource; nat: Resource } => {
    const subnet = resource({
      type: "google_compute_subnetwork",
      name: `${role}-subnet`,
      at: placeOf(frame, "machineNetworks"),
      body: {
        project,
        region,
        name: `${infraId}-${role}-subnet`,
        description,
        network: link,
        ip_cidr_range: ranges[role],
      },
    });
    const nat = resource({
      type: "google_compute_router_nat",
      name: `nat-${role}`,
      body: {
        project,
        region,
        name: `${infraId}-nat-${role}`,
        router: ref(router, "name"),
        nat_ip_allocate_option: "AUTO_ONLY",
        min_ports_per_vm: ports,
        source_subnetwork_ip_ranges_to_nat: "LIST_OF_SUBNETWORKS",
        subnetwork: [{ name: ref(subnet, "self_link"), source_ip_ranges_to_nat: ["ALL_IP_RANGES"] }],
      },
    });
    return { subnet, nat };
  };
  const master = half("master", 7168);
  const worker = half("worker", 512);
  return {
    link,
    subnetOf: (machine): Value<string> => ref((machine.pool ? worker : master).subnet, "self_link"),
    resources: [vpc, router, master.subnet, master.nat, worker.subnet, worker.nat],
  };
}

/** Where Google's health checks come from. */
const probes = ["35.191.0.0/16", "130.211.0.0/22", "209.85.152.0/22", "209.85.204.0/22"];
const nodePorts = "30000-32767";

interface Rule {
  /** Ports by protocol. */
  allow: Record<string, string[]>;
  ranges?: string[];
  from?: string[];
  to: string[];
}

function privateClientsOf({ blueprint }: Frame): string[] {
  return [...blueprint.machineNetworks, ...blueprint.clientNetworks];
}

function clientsOf(frame: Frame): string[] {
  return frame.blueprint.publish === "External" ? ["0.0.0.0/0"] : privateClientsOf(frame);
}

function firewall(frame: Frame, network: Network, name: string, rule: Rule): Resource {
  const tagged = (role: string): string => `${frame.infraId}-${role}`;
  return resource({
    type: "google_compute_firewall",
    name,
    at: placeOf(frame, "firewallRules"),
    body: {
      project: networkProjectOf(frame.blueprint),
      name: `${frame.infraId}-${name}`,
      description: markText(frame.mark),
      network: network.link,
      allow: Object.entries(rule.allow).map(([protocol, ports]) => (ports.length ? { protocol, ports } : { protocol })),
      source_ranges: rule.ranges,
      source_tags: rule.from?.map(tagged),
      target_tags: rule.to.map(tagged),
    },
  });
}

export function buildFirewalls(frame: Frame, network: Network): Resource[] {
  const { blueprint } = frame;
  if (!blueprint.firewallRules) return [];
  const masters = ["master"];
  const nodes = ["master", "worker"];
  // A worker whose subnet has left the machine networks must still reach the API while it is drained.
  const apiUsers = blueprint.publish === "Internal" ? nodes : undefined;
  const rules: Record<string, Rule> = {
    api: { allow: { tcp: ["6443"] }, ranges: clientsOf(frame), from: apiUsers, to: masters },
    "health-checks": { allow: { tcp: ["6080", "6443", "22624"] }, ranges: probes, to: masters },
    etcd: { allow: { tcp: ["2379-2380"] }, from: masters, to: masters },
    "control-plane": { allow: { tcp: ["10257", "10259", "22623"] }, from: nodes, to: masters },
    "internal-network": { allow: { icmp: [], tcp: ["22"] }, ranges: blueprint.machineNetworks, to: nodes },
    "internal-cluster": {
      allow: {
        udp: ["4789", "6081", "500", "4500", "9000-9999", nodePorts],
        tcp: ["10250", "9000-9999", nodePorts],
        esp: [],
      },
      from: nodes,
      to: nodes,
    },
  };
  // The cluster may not write to the host project, so it can't open its own router.
  if (isOnSharedVpc(blueprint)) {
    rules.ingress = { allow: { tcp: ["80", "443"] }, ranges: clientsOf(frame), to: nodes };
    rules["ingress-hc"] = { allow: { tcp: [nodePorts], udp: [nodePorts] }, ranges: probes, to: nodes };
  }
  return Object.entries(rules).map(([name, rule]) => firewall(frame, network, name, rule));
}

export function buildBootstrapFirewall(frame: Frame, network: Network): Resource[] {
  if (!frame.blueprint.firewallRules || !frame.blueprint.bootstrapSsh) return [];
  const rule = { allow: { tcp: ["22"] }, ranges: privateClientsOf(frame), to: ["bootstrap"] };
  return [firewall(frame, network, "bootstrap-in-ssh", rule)];
}

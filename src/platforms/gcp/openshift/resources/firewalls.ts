import { type Resource, resource } from "../../../../tofu/resource.ts";
import { markText } from "../../mark.ts";
import { isOnSharedVpc, networkProjectOf } from "../blueprint.ts";
import { type Frame, placeOf } from "./frame.ts";
import type { Network } from "./network.ts";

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

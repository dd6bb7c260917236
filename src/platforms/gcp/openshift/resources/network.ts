import { formatCidr, halvesOf, parseCidr } from "../../../../addresses/cidr.ts";
import type { Value } from "../../../../tofu/expression.ts";
import { type Resource, ref, resource } from "../../../../tofu/resource.ts";
import { markText } from "../../mark.ts";
import type { GivenNetwork, Machine } from "../blueprint.ts";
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

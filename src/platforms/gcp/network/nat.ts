import type { Value } from "../../../tofu/expression.ts";
import { type Resource, ref, resource } from "../../../tofu/resource.ts";
import type { BuildInput } from "../build-input.ts";
import { markText } from "../mark.ts";
import { derivedName } from "../names.ts";
import type { Subnet } from "./model.ts";

/**
 * The router and the NAT that a subnet's private nodes need. A network of ours has one NAT a region. In an existing one
 * each subnet has its own, so that nobody else's machines gain a way out, and the owner's NATs still can exist.
 */
export function buildNat(
  input: BuildInput,
  subnet: Subnet,
  network: Value<string>,
  subnetId: Value<string>,
): Resource[] {
  const { vpc, region } = subnet;
  if (!subnet.nat || vpc.spec?.nat === false || (vpc.existing && !vpc.manage.includes("nat"))) return [];
  const { project, at } = vpc;
  const name = derivedName([vpc.name, ...(vpc.existing ? [input.mark.fleet, input.mark.environment] : []), "nat"], 63);
  const router = resource({
    type: "google_compute_router",
    name: `${vpc.name}/${region}`,
    at,
    body: { project, region, name, network, description: markText(input.mark) },
    dependsOn: [input.project.api("compute")],
  });
  const common = { project, region, router: ref(router, "name"), nat_ip_allocate_option: "AUTO_ONLY" };
  const nat = resource({
    type: "google_compute_router_nat",
    name: vpc.existing ? `${router.name}/${subnet.name}` : router.name,
    cluster: vpc.existing ? subnet.owner : undefined,
    at,
    body: vpc.existing
      ? {
          ...common,
          name: subnet.name,
          source_subnetwork_ip_ranges_to_nat: "LIST_OF_SUBNETWORKS",
          subnetwork: [{ name: subnetId, source_ip_ranges_to_nat: ["ALL_IP_RANGES"] }],
        }
      : { ...common, name, source_subnetwork_ip_ranges_to_nat: "ALL_SUBNETWORKS_ALL_IP_RANGES" },
  });
  return [router, nat];
}

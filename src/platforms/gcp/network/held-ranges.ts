import { formatCidr } from "../../../addresses/cidr.ts";
import type { Resource } from "../../../tofu/resource.ts";
import type { LiveNetworks } from "./live.ts";

/**
 * Each subnet that is about to lose secondary ranges, with those ranges still in it. Google refuses to take a range
 * that a pool uses, or to add one range and take another in one call, and OpenTofu would update the subnet first.
 */
export function subnetsHoldingRanges(resources: readonly Resource[], live: LiveNetworks): Resource[] {
  const subnets = resources.filter(
    (resource): resource is Resource<"google_compute_subnetwork"> => resource.type === "google_compute_subnetwork",
  );
  return subnets.flatMap((subnet) => {
    const { project, region, name, secondary_ip_range: wanted = [] } = subnet.body;
    const twin = live.subnets.find((one) => one.project === project && one.region === region && one.name === name);
    const ranges = [wanted].flat();
    const held = [...(twin?.secondary ?? [])]
      .filter(([rangeName]) => !ranges.some(({ range_name }) => range_name === rangeName))
      .map(([rangeName, cidr]) => ({ range_name: rangeName, ip_cidr_range: formatCidr(cidr) }));
    return held.length > 0 ? { ...subnet, body: { ...subnet.body, secondary_ip_range: [...ranges, ...held] } } : [];
  });
}

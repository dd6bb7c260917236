import { type Resource, resource } from "../../../tofu/resource.ts";
import type { BuildInput } from "../build-input.ts";
import { markLabels } from "../mark.ts";
import { networksOf, zonesOf } from "./zones.ts";

/** The zones that Keelyard makes, by key. `networks` are the root's network resources. */
export function buildZones(input: BuildInput, networks: readonly Resource[]): Map<string, Resource> {
  const built = new Map<string, Resource>();
  for (const zone of zonesOf(input.fleet).values()) {
    const api = zone.project === input.project.id ? [input.project.api("dns")] : [];
    if (zone.existing) continue;
    const seenBy = networksOf(input.fleet, zone);
    const urls = seenBy.map(({ name, project }) => ({
      network_url: `https://www.googleapis.com/compute/v1/projects/${project}/global/networks/${name}`,
    }));
    const own = networks.filter(
      ({ type, name }) => type === "google_compute_network" && seenBy.some((network) => network.name === name),
    );
    const made = resource({
      type: "google_dns_managed_zone",
      name: zone.key,
      at: ["dnsZones", zone.key],
      guard: zone.key,
      body: {
        project: zone.project,
        name: zone.name,
        dns_name: `${zone.domain}.`,
        description: `${zone.domain}, managed by Keelyard`,
        labels: markLabels(input.mark),
        visibility: zone.private ? "private" : "public",
        private_visibility_config: zone.private ? { networks: urls } : undefined,
      },
      overrides: zone.overrides,
      dependsOn: [...api, ...own],
    });
    built.set(zone.key, made);
  }
  return built;
}

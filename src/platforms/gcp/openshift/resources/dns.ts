import type { Value } from "../../../../tofu/expression.ts";
import { type Resource, ref, resource } from "../../../../tofu/resource.ts";
import { markText } from "../../mark.ts";
import { domainOf } from "../blueprint.ts";
import { hasReached } from "../notes.ts";
import { type Frame, labelsOf, placeOf } from "./frame.ts";
import type { ApiAddresses } from "./load-balancers.ts";
import type { Network } from "./network.ts";

/** The private zone is in the cluster's project even on a Shared VPC, where the installer looks for it too. */
export function buildDns(frame: Frame, network: Network, { internal, external }: ApiAddresses): Resource[] {
  const { blueprint, ingressAddress } = frame;
  const { project, publicZone } = blueprint;
  const domain = domainOf(blueprint);
  const zone = resource({
    type: "google_dns_managed_zone",
    name: "private-zone",
    guard: blueprint.name,
    body: {
      project,
      name: `${frame.infraId}-private-zone`,
      dns_name: `${domain}.`,
      description: markText(frame.mark),
      labels: labelsOf(frame),
      visibility: "private",
      // The zone serves only the cluster's own domain, so what the cluster wrote there goes with it.
      force_destroy: true,
      private_visibility_config: { networks: [{ network_url: network.link }] },
    },
  });
  const record = (side: "private" | "public", host: string, address: Value<string>): Resource =>
    resource({
      type: "google_dns_record_set",
      name: `${side}/${host}.${domain}`,
      at: placeOf(frame, side === "public" ? "dnsZone" : "baseDomain"),
      body: {
        project,
        managed_zone: side === "public" ? (publicZone ?? "") : ref(zone, "name"),
        name: `${host}.${domain}.`,
        type: "A",
        ttl: host === "*.apps" ? 300 : 60,
        rrdatas: [address],
      },
    });
  const records = ["api", "api-int"].map((host) => record("private", host, ref(internal, "address")));
  if (external) records.push(record("public", "api", ref(external, "address")));
  if (blueprint.ingressRecords && ingressAddress !== undefined && hasReached(frame.stage, "ingress")) {
    records.push(record("private", "*.apps", ingressAddress));
    if (external) records.push(record("public", "*.apps", ingressAddress));
  }
  return [zone, ...records];
}

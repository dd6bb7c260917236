import type { Diagnostic } from "../../diagnostics/diagnostic.ts";
import { type Fleet, sectionsOf } from "../../spec/fleet.ts";
import type { Platform } from "../platform.ts";
import { checkOverrides, gcpMissing } from "./check.ts";
import { checkDnsZones } from "./dns/check.ts";
import { dnsSections } from "./dns/schema.ts";
import { seedZones } from "./dns/zones.ts";
import type { NetworkDemand } from "./network/demand.ts";
import { layoutNetworks } from "./network/layout.ts";
import { networkSections } from "./network/schema.ts";
import { seedNetworks } from "./network/seed.ts";
import { gcpSections } from "./schema.ts";
import type { GcpTenant } from "./tenant.ts";

const sections = { ...gcpSections, ...networkSections, ...dnsSections };

function checkNetworkOverrides(fleet: Fleet): Diagnostic[] {
  return Object.entries(sectionsOf(fleet, sections).networks ?? {}).flatMap(([name, network]) => [
    ...checkOverrides(network.overrides, ["networks", name], "description"),
    ...(["subnets", "proxySubnets"] as const).flatMap((kind) =>
      Object.entries(network[kind]).flatMap(([subnet, { overrides }]) =>
        checkOverrides(overrides, ["networks", name, kind, subnet], "description"),
      ),
    ),
  ]);
}

/** What the clusters on Google Cloud share: the project, its networks and its DNS zones. */
export function gcpPlatform(tenants: readonly GcpTenant[]): Platform {
  const usedBy = tenants.map(({ platform }) => platform);
  const demandsOf = (fleet: Fleet): NetworkDemand[] => tenants.flatMap((tenant) => tenant.demands(fleet));
  return {
    name: "gcp",
    sections,
    usedBy,
    layout(fleet, chosen) {
      if (sectionsOf(fleet, sections).gcp) return layoutNetworks(fleet, demandsOf(fleet), chosen);
      const user = [...fleet.clusters.values()].find(({ platform }) => usedBy.includes(platform));
      const key = Object.keys(sections).find((section) => section in fleet.document) ?? "gcp";
      return { choices: {}, diagnostics: [gcpMissing(user ? ["clusters", user.name, "platform"] : [key])] };
    },
    check: (fleet) => [...checkNetworkOverrides(fleet), ...checkDnsZones(fleet)],
    seed(fleet) {
      const { gcp } = sectionsOf(fleet, sections);
      if (!gcp) return {};
      const projects = gcp.create ? [] : [{ id: gcp.project, services: ["compute.googleapis.com"] }];
      const serviceAccounts = gcp.impersonate ? [gcp.impersonate] : [];
      return {
        gcp: { projects, serviceAccounts, dnsZones: seedZones(fleet), ...seedNetworks(fleet, demandsOf(fleet)) },
      };
    },
    open: async (run) => (await import("./runtime.ts")).openGcp((await import("./run.ts")).gcpRunOf(run), tenants),
  };
}

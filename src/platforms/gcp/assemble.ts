import type { Mark } from "../../engine/run.ts";
import { type Fleet, sectionsOf } from "../../spec/fleet.ts";
import type { Resource } from "../../tofu/resource.ts";
import type { BuildInput, Scene } from "./build-input.ts";
import { buildZones } from "./dns/resources.ts";
import type { NetworkLayout } from "./network/layout.ts";
import { buildNetworks } from "./network/resources.ts";
import { buildProject } from "./project.ts";
import { gcpSections } from "./schema.ts";
import type { GcpTenant } from "./tenant.ts";

export interface Ingredients extends Pick<BuildInput, "live" | "applied"> {
  fleet: Fleet;
  mark: Mark;
  /** Undefined while the project does not exist. */
  projectNumber: string | undefined;
  layout: NetworkLayout;
  tenants: readonly GcpTenant[];
  scene?: Scene;
}

/** The environment's one root: its project, networks, DNS, IAM and GKE clusters. */
export function assemble({
  fleet,
  mark,
  projectNumber,
  layout,
  tenants,
  scene,
  live,
  applied,
}: Ingredients): Resource[] {
  const { gcp } = sectionsOf(fleet, gcpSections);
  if (!gcp) return [];
  const input = {
    fleet,
    mark,
    scene,
    live,
    applied,
    region: gcp.region,
    project: buildProject(gcp, mark, projectNumber),
  };
  const networks = buildNetworks(input, layout);
  const zones = buildZones(input, networks.resources);
  const ofTenants = tenants.flatMap((tenant) => tenant.resources(input, networks, zones));
  const inProject = [...networks.resources, ...zones.values(), ...ofTenants];
  // Only now is it known which APIs are needed.
  return [...input.project.resources(), ...inProject];
}

import type { Mark } from "../../engine/run.ts";
import { type Fleet, sectionsOf } from "../../spec/fleet.ts";
import type { Resource } from "../../tofu/resource.ts";
import type { BuildInput, Selection } from "./build-input.ts";
import { buildZones } from "./dns/resources.ts";
import { gkeDemands } from "./gke/checks/demands.ts";
import { buildGkeClusters } from "./gke/kind.ts";
import type { NetworkDemand } from "./network/demand.ts";
import type { NetworkLayout } from "./network/layout.ts";
import { buildNetworks } from "./network/resources.ts";
import { enableOpenshiftApis, openshiftDemands } from "./openshift/kind.ts";
import { buildProject } from "./project.ts";
import { gcpSections } from "./schema.ts";

export interface Ingredients extends Pick<BuildInput, "live" | "routers" | "applied"> {
  fleet: Fleet;
  mark: Mark;
  /** Undefined while the project does not exist. */
  projectNumber: string | undefined;
  layout: NetworkLayout;
  selection?: Selection;
}

/** The environment's one root: its project, networks, DNS, IAM and GKE clusters. */
export function assemble({ projectNumber, layout, ...given }: Ingredients): Resource[] {
  const { gcp } = sectionsOf(given.fleet, gcpSections);
  if (!gcp) return [];
  const input = { ...given, region: gcp.region, project: buildProject(gcp, given.mark, projectNumber) };
  const networks = buildNetworks(input, layout);
  const zones = buildZones(input, networks.resources);
  const inProject = [...networks.resources, ...zones.values(), ...buildGkeClusters(input, networks, zones)];
  enableOpenshiftApis(input);
  // Only now is it known which APIs are needed.
  return [...input.project.resources(), ...inProject];
}

/** What the clusters ask of the networks. */
export function demandsOf(fleet: Fleet): NetworkDemand[] {
  return [...gkeDemands(fleet), ...openshiftDemands(fleet)];
}

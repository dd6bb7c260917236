import { clustersOf, type Fleet, sectionsOf } from "../../../spec/fleet.ts";
import type { Resource } from "../../../tofu/resource.ts";
import type { Platform } from "../../platform.ts";
import type { BuildInput } from "../build-input.ts";
import { gcpSections } from "../schema.ts";
import type { GcpTenant } from "../tenant.ts";
import { checkOpenshift } from "./checks/index.ts";
import { openshiftDemands } from "./demands.ts";
import { groupsOf } from "./groups.ts";
import { openshiftCluster } from "./schema.ts";

/** The installer refuses a project without the first six. */
const apis = ["compute", "cloudresourcemanager", "dns", "iam", "iamcredentials", "serviceusage", "storage"];

/** Each cluster has a root of its own, so the environment's root only enables the APIs. */
function enableApis({ fleet, project }: BuildInput): Resource[] {
  if (clustersOf(fleet, openshiftCluster).length > 0) for (const name of apis) project.api(name);
  return [];
}

function seed(fleet: Fleet): Record<string, unknown> {
  const clusters = clustersOf(fleet, openshiftCluster);
  const images = clusters.flatMap((cluster) => [cluster, ...groupsOf(cluster)].flatMap(({ spec }) => spec.image ?? []));
  const tags = clusters.flatMap(({ spec }) => spec.tags);
  return sectionsOf(fleet, gcpSections).gcp ? { openshift: { images, tags } } : {};
}

export const openshiftTenant: GcpTenant = { platform: "openshift", demands: openshiftDemands, resources: enableApis };

export const openshiftPlatform: Platform = {
  name: "openshift",
  cluster: openshiftCluster,
  check: checkOpenshift,
  seed,
  open: async (run) => (await import("./runtime.ts")).openOpenshift((await import("../run.ts")).gcpRunOf(run)),
};

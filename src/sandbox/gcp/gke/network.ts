import type { Scene } from "../../frame/emulator.ts";
import { computeResources } from "../compute/collection.ts";
import { hostOf } from "../compute/host-projects.ts";
import { parsePath, pathOf } from "../compute/links.ts";
import { exhausted, roomFor, type Subnet, setLease, takeAddress } from "../compute/occupancy.ts";
import { insertResource } from "../compute/store.ts";
import { googleError } from "../errors.ts";
import { hasRole } from "../iam/policy.ts";
import { numberOf, projectNamed, requireService } from "../projects/project.ts";
import { lastPart } from "../requests.ts";
import type { ClusterRow } from "./model.ts";
import { makeEndpointSubnet } from "./ranges.ts";

function findNetwork(scene: Scene, project: string, given: string): string {
  const path = given.includes("/") ? pathOf(given) : `projects/${project}/global/networks/${given}`;
  if (computeResources(scene.world).has(path)) return path;
  if (path !== `projects/${project}/global/networks/default`)
    throw googleError(400, `Network "${given}" does not exist.`);
  // Google makes it with the project. Here it comes with its first use, so that a rehearsal's world stays small.
  return insertResource(scene, `projects/${project}/global`, "networks", {
    name: "default",
    autoCreateSubnetworks: true,
  });
}

function findSubnet(scene: Scene, network: string, region: string, given: string): string {
  const path = given.includes("/")
    ? pathOf(given)
    : `projects/${parsePath(network).project}/regions/${region}/subnetworks/${given}`;
  const subnet = computeResources(scene.world).peek(path) as Subnet | undefined;
  if (!subnet || parsePath(path).region !== region)
    throw googleError(400, `Subnetwork "${given}" does not exist in region "${region}".`);
  if (pathOf(subnet.network) !== network)
    throw googleError(400, `Subnetwork "${given}" is not valid for Network "${lastPart(network)}".`);
  if (subnet.purpose?.endsWith("MANAGED_PROXY"))
    throw googleError(400, `Subnetwork "${given}" is reserved for proxies.`);
  return path;
}

function checkSharedVpc(scene: Scene, project: string, subnet: string): void {
  const host = parsePath(subnet).project;
  if (hostOf(scene, project) !== host) {
    throw googleError(400, `Project "${project}" is not a service project of the Shared VPC host project "${host}".`);
  }
  requireService(projectNamed(scene, host), "container.googleapis.com", "Kubernetes Engine API");
  const agent = `serviceAccount:service-${numberOf(project)}@container-engine-robot.iam.gserviceaccount.com`;
  for (const member of [agent, `serviceAccount:${numberOf(project)}@cloudservices.gserviceaccount.com`]) {
    if ([subnet, `projects/${host}`].some((resource) => hasRole(scene, resource, "roles/compute.networkUser", member)))
      continue;
    throw googleError(403, `Google Compute Engine: Required 'compute.subnetworks.use' permission for '${subnet}'.`);
  }
  if (!hasRole(scene, `projects/${host}`, "roles/container.hostServiceAgentUser", agent)) {
    throw googleError(
      403,
      `Kubernetes Engine Service Agent is missing the permission 'container.hostServiceAgent.use' on 'projects/${host}'.`,
    );
  }
}

/** The paths of the network and the subnet that a new cluster names, which it must be allowed to use. */
export function findAttachment(
  scene: Scene,
  project: string,
  region: string,
  given: { network?: unknown; subnetwork?: unknown },
): { network: string; subnetwork: string } {
  const network = findNetwork(scene, project, String(given.network || "default"));
  const subnetwork = findSubnet(scene, network, region, String(given.subnetwork || lastPart(network)));
  if (parsePath(network).project !== project) checkSharedVpc(scene, project, subnetwork);
  return { network, subnetwork };
}

/** Gives the control plane its internal address. Returns why it has none, if so. */
export function placeControlPlane(scene: Scene, row: ClusterRow): string | undefined {
  const { networkConfig, privateClusterConfig, controlPlaneEndpointsConfig } = row.cluster;
  const endpoints = controlPlaneEndpointsConfig.ipEndpointsConfig;
  const { masterIpv4CidrBlock: cidr } = privateClusterConfig;
  const named = endpoints.privateEndpointSubnetwork;
  if (cidr && named)
    throw googleError(400, "master_ipv4_cidr_block and private_endpoint_subnetwork exclude each other.");
  const region = parsePath(networkConfig.subnetwork).region ?? "";
  const chosen = cidr
    ? makeEndpointSubnet(scene, row, cidr)
    : named && findSubnet(scene, networkConfig.network, region, named);
  if (chosen) endpoints.privateEndpointSubnetwork = chosen;
  const subnet = chosen || networkConfig.subnetwork;
  setLease(scene, networkConfig.subnetwork, { holder: row.path, range: "", count: 0 });
  if (roomFor(scene, subnet, "") < 1)
    return `The control plane's endpoint could not be made: [IP_SPACE_EXHAUSTED]: ${exhausted(subnet)}`;
  endpoints.privateEndpoint = takeAddress(scene, subnet);
  setLease(scene, subnet, { holder: row.path, range: "", count: 1, address: endpoints.privateEndpoint });
  return undefined;
}

import { onTestFinished } from "vitest";
import type { Choices } from "../../src/addresses/choices.ts";
import { createClient } from "../../src/platforms/gcp/api/client.ts";
import { assemble } from "../../src/platforms/gcp/assemble.ts";
import type { NetworkLayout } from "../../src/platforms/gcp/network/layout.ts";
import { readNetworks } from "../../src/platforms/gcp/network/read-live.ts";
import type { Fleet } from "../../src/spec/fleet.ts";
import { Expression } from "../../src/tofu/expression.ts";
import { type Json, startSandbox } from "../support/sandbox.ts";
import { fleetOf, layOut, mark, project } from "./fleets.ts";

/** A resource's arguments under the API's spelling, with references filled in. */
function camelCased(value: Json): Json {
  if (value instanceof Expression) return value.known;
  if (Array.isArray(value)) return value.map(camelCased);
  if (typeof value !== "object") return value;
  const camel = (key: string) => key.replace(/_(.)/g, (_, letter) => letter.toUpperCase());
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [camel(key), camelCased(item)]));
}

function clusterBody(body: Json): Json {
  const zonal = /-[a-z]$/.test(body.location);
  return {
    name: body.name,
    network: body.network,
    subnetwork: body.subnetwork,
    locations: body.nodeLocations && [...(zonal ? [body.location] : []), ...body.nodeLocations],
    ipAllocationPolicy: { useIpAliases: true, ...body.ipAllocationPolicy },
    defaultMaxPodsConstraint: { maxPodsPerNode: String(body.defaultMaxPodsPerNode) },
    privateClusterConfig: body.privateClusterConfig,
    resourceLabels: body.resourceLabels,
    nodePools: [{ name: "default-pool", initialNodeCount: 0 }],
  };
}

function poolBody(body: Json): Json {
  const { machineType, diskType, diskSizeGb, spot } = body.nodeConfig;
  return {
    name: body.name,
    locations: body.nodeLocations,
    initialNodeCount: body.nodeCount ?? body.initialNodeCount,
    autoscaling: body.autoscaling && { enabled: true, ...body.autoscaling },
    maxPodsConstraint: { maxPodsPerNode: String(body.maxPodsPerNode) },
    networkConfig: body.networkConfig,
    upgradeSettings: body.upgradeSettings,
    config: { machineType, diskType, diskSizeGb, spot },
  };
}

/** A sandbox that fleets are built in by plain API calls, which takes milliseconds where OpenTofu takes seconds. */
export async function openCloud(seed: Json = {}) {
  const sandbox = await startSandbox();
  const services = ["compute.googleapis.com", "container.googleapis.com"];
  await sandbox.seed({ gcp: { ...seed, projects: [{ id: project, services }, ...(seed.projects ?? [])] } });
  const client = createClient(
    { ...sandbox.env, KEELYARD_POLL_INTERVAL: "5ms" },
    async () => "dummy",
    new AbortController().signal,
  );
  const { projectNumber } = await client.call<Json>("GET", "resourcemanager", `projects/${project}`);

  /** Throws if the call or its operation fails. */
  async function change(method: string, service: "compute" | "container", path: string, body?: Json) {
    let operation = await client.call<Json>(method, service, path, body);
    while (operation.status !== "DONE") {
      const link: string = operation.selfLink.slice(operation.selfLink.indexOf("projects/"));
      operation = await client.call(
        "GET",
        service,
        service === "container" ? link.replace("/zones/", "/locations/") : link,
      );
    }
    if (operation.error || operation.statusMessage)
      throw new Error(operation.statusMessage ?? JSON.stringify(operation.error));
  }

  async function create(type: string, body: Json) {
    const { project: id, region, location, name, description, network } = body;
    const clusters = `projects/${id}/locations/${location}/clusters`;
    if (type === "google_compute_network") {
      await change("POST", "compute", `projects/${id}/global/networks`, {
        name,
        description,
        autoCreateSubnetworks: false,
      });
    } else if (type === "google_compute_subnetwork") {
      const { ipCidrRange, purpose, role, secondaryIpRange: secondaryIpRanges } = body;
      const subnet = { name, description, network, ipCidrRange, purpose, role, secondaryIpRanges };
      await change("POST", "compute", `projects/${id}/regions/${region}/subnetworks`, subnet);
    } else if (type === "google_container_cluster") {
      await change("POST", "container", clusters, { cluster: clusterBody(body) });
      await change("DELETE", "container", `${clusters}/${name}/nodePools/default-pool`);
    } else if (type === "google_container_node_pool") {
      await change("POST", "container", `${clusters}/${body.cluster}/nodePools`, { nodePool: poolBody(body) });
    }
  }

  const survey = (fleet: Fleet) =>
    readNetworks(client, { fleet, applied: undefined, regions: ["us-central1"], mark, projectNumber });

  /** The layout with what exists in view. */
  const plan = async (document: Json, chosen: Choices = {}) =>
    layOut(document, chosen, await survey(fleetOf(document)));

  /** Creates the networks, subnets, clusters and pools that Keelyard would. Throws at the first refusal. */
  async function build(layout: NetworkLayout & { fleet: Fleet }, { marked = true } = {}) {
    const { fleet } = layout;
    const resources = assemble({
      fleet,
      mark: { ...mark, fleet: fleet.name },
      projectNumber,
      layout,
    });
    for (const { type, body } of resources)
      await create(type, camelCased({ ...body, ...(!marked && { resource_labels: {}, description: "" }) }));
    return layout;
  }

  return { ...sandbox, client, projectNumber, change, survey, plan, build };
}

/** The same, closed when the test ends. */
export async function cloudForTest(seed?: Json) {
  const cloud = await openCloud(seed);
  onTestFinished(cloud.close);
  return cloud;
}

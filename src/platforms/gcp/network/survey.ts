import { parseCidr } from "../../../addresses/cidr.ts";
import type { Mark } from "../../../engine/run.ts";
import { type Fleet, sectionsOf } from "../../../spec/fleet.ts";
import { type GcpClient, GcpError } from "../api/client.ts";
import { listClusters } from "../gke/api.ts";
import { isNamesake, type Marked, readMark } from "../mark.ts";
import { lastPart } from "../names.ts";
import { gcpSections } from "../schema.ts";
import { readCluster } from "./api-clusters.ts";
import type { LiveAccess, LiveNetworks, LiveSubnet, LiveTenant } from "./live.ts";
import { type NetworkSpec, networkSections } from "./schema.ts";

interface SurveyScope {
  fleet: Fleet;
  applied: Fleet | undefined;
  mark: Mark;
  /** Those of the clusters, where a subnet that names none is looked for. */
  regions: readonly string[];
  /** Undefined while the fleet's project does not exist. */
  projectNumber: string | undefined;
  /** A rehearsal's host project is made up, and tells nothing of the real one's grants. */
  rehearsal?: boolean;
}

interface ApiSubnet extends Marked {
  name: string;
  region: string;
  network: string;
  ipCidrRange?: string;
  purpose?: string;
  role?: string;
  secondaryIpRanges?: { rangeName: string; ipCidrRange?: string }[];
}

interface ApiPolicy {
  bindings?: { role: string; members?: string[] }[];
}

const sections = { ...gcpSections, ...networkSections };

function bearsName(live: Marked, mark: Mark): boolean {
  const found = readMark(live);
  return found !== undefined && isNamesake(found, mark);
}

/** Other teams' projects need not let us read everything. */
export async function ifAllowed<Value>(reading: Promise<Value>, refusals = [403]): Promise<Value | undefined> {
  try {
    return await reading;
  } catch (thrown) {
    if (thrown instanceof GcpError && refusals.includes(thrown.status)) return undefined;
    throw thrown;
  }
}

async function readGrants(reading: Promise<ApiPolicy | undefined>): Promise<Set<string> | undefined> {
  const policy = await ifAllowed(reading);
  return (
    policy &&
    new Set(policy.bindings?.flatMap(({ role, members = [] }) => members.map((member) => `${role} ${member}`)))
  );
}

/** A host project may share single subnets, and let us list none. That is enough where we add none. */
async function readSubnets(client: GcpClient, project: string, { fleet, regions }: SurveyScope): Promise<ApiSubnet[]> {
  const listing = client.list<ApiSubnet>("compute", `projects/${project}/aggregated/subnetworks`, "subnetworks");
  const { gcp, networks = {} } = sectionsOf(fleet, sections);
  const hosted = Object.values(networks).filter((network) => network.project === project);
  if (!gcp || project === gcp.project || hosted.some(({ manage }) => manage.includes("subnets"))) return listing;
  const listed = await ifAllowed(listing);
  if (listed) return listed;
  const named = hosted.flatMap(({ subnets, proxySubnets }) => Object.entries({ ...subnets, ...proxySubnets }));
  const paths = named.flatMap(([name, { region }]) =>
    (region ? [region] : [gcp.region, ...regions]).map(
      (one) => `projects/${project}/regions/${one}/subnetworks/${name}`,
    ),
  );
  const found = await Promise.all(
    [...new Set(paths)].map((path) => ifAllowed(client.find<ApiSubnet>("compute", path))),
  );
  const subnets = found.filter((subnet) => subnet !== undefined);
  // With none to be read either, the refusal is the thing to report.
  return subnets.length > 0 || named.length === 0 ? subnets : listing;
}

async function listSubnets(client: GcpClient, project: string, scope: SurveyScope): Promise<LiveSubnet[]> {
  const subnets = await readSubnets(client, project, scope);
  return subnets.flatMap((subnet) => {
    // An IPv6-only subnet has no range that we could collide with.
    if (!subnet.ipCidrRange) return [];
    const secondary = (subnet.secondaryIpRanges ?? []).flatMap(({ rangeName, ipCidrRange }) =>
      ipCidrRange ? [[rangeName, parseCidr(ipCidrRange)] as const] : [],
    );
    return {
      project,
      network: lastPart(subnet.network),
      region: lastPart(subnet.region),
      name: subnet.name,
      proxy: subnet.purpose === "REGIONAL_MANAGED_PROXY" && subnet.role === "ACTIVE",
      ours: bearsName(subnet, scope.mark),
      primary: parseCidr(subnet.ipCidrRange),
      secondary: new Map(secondary),
    };
  });
}

async function listTenants(
  client: GcpClient,
  project: string,
  home: boolean,
  scope: SurveyScope,
): Promise<LiveTenant[]> {
  const listing = listClusters(client, project);
  const clusters = (await (home ? listing : ifAllowed(listing))) ?? [];
  return clusters.map((cluster) =>
    readCluster(cluster, project, home && (bearsName(cluster, scope.mark) || scope.fleet.clusters.has(cluster.name))),
  );
}

/** The host project and its service projects, whose clusters may share our ranges. */
async function projectsOn(client: GcpClient, host: string): Promise<string[]> {
  // A project that is no host answers 400.
  const attached = await ifAllowed(
    client.list<{ id: string }>("compute", `projects/${host}/getXpnResources`, "resources"),
    [400, 403],
  );
  return [host, ...(attached ?? []).map(({ id }) => id)];
}

async function surveyAccess(
  client: GcpClient,
  [name, spec]: [string, NetworkSpec],
  home: { project: string; exists: boolean; rehearsal?: boolean },
  subnets: readonly LiveSubnet[],
): Promise<LiveAccess> {
  const host = spec.project ?? home.project;
  const access: LiveAccess = { exists: false, subnetGrants: new Map() };
  if (host === home.project && !home.exists) return access;
  access.exists =
    subnets.some(({ project, network }) => project === host && network === name) ||
    (await client.find("compute", `projects/${host}/global/networks/${name}`)) !== undefined;
  if (!access.exists) return access;
  type Router = { network: string; region: string; nats?: unknown[] };
  const routers = await ifAllowed(client.list<Router>("compute", `projects/${host}/aggregated/routers`, "routers"));
  access.natRegions =
    routers &&
    new Set(
      routers
        .filter(({ network, nats }) => lastPart(network) === name && nats?.length)
        .map(({ region }) => lastPart(region)),
    );
  if (host === home.project) return access;

  const attached = home.exists
    ? await ifAllowed(client.find<{ name?: string }>("compute", `projects/${home.project}/getXpnHost`))
    : undefined;
  access.attached = attached && attached.name === host;
  const api = await ifAllowed(
    client.call<{ state?: string }>("GET", "serviceusage", `projects/${host}/services/container.googleapis.com`),
  );
  access.hostServesGke = api && api.state === "ENABLED";
  if (spec.manage.includes("iam") || home.rehearsal) return access;
  access.projectGrants = await readGrants(client.call("POST", "resourcemanager", `projects/${host}:getIamPolicy`, {}));
  for (const subnet of subnets.filter(
    (one) => one.project === host && one.network === name && spec.subnets[one.name]?.existing,
  )) {
    const path = `projects/${host}/regions/${subnet.region}/subnetworks/${subnet.name}/getIamPolicy`;
    access.subnetGrants.set(subnet.name, await readGrants(client.find("compute", path)));
  }
  return access;
}

function projectsOf(fleet: Fleet | undefined): string[] {
  const { gcp, networks = {} } = fleet ? sectionsOf(fleet, sections) : {};
  return gcp ? Object.values(networks).map(({ project }) => project ?? gcp.project) : [];
}

/** Reads the subnets, clusters and grants that bear on the fleet's networks. It changes nothing. */
export async function surveyNetworks(client: GcpClient, scope: SurveyScope): Promise<LiveNetworks> {
  const { fleet, applied, projectNumber } = scope;
  const { gcp, networks = {} } = sectionsOf(fleet, sections);
  const home = { project: gcp?.project ?? "", exists: projectNumber !== undefined, rehearsal: scope.rehearsal };
  const readable = (projects: string[]): string[] =>
    [...new Set(projects)].filter((project) => home.exists || project !== home.project);
  const existing = Object.entries(networks).filter(([, spec]) => spec.existing);
  const sharing = existing.filter(([, { subnets }]) => Object.values(subnets).some((subnet) => subnet.existing));

  const hosts = readable([...projectsOf(fleet), ...projectsOf(applied)]);
  const neighbours = await Promise.all(
    sharing.flatMap(([, { project }]) => (project && project !== home.project ? [projectsOn(client, project)] : [])),
  );
  const users = readable([...(Object.keys(networks).length > 0 ? [home.project] : []), ...neighbours.flat()]).filter(
    (project) => project !== projectNumber,
  );
  const [subnets, clusters] = await Promise.all([
    Promise.all(hosts.map((project) => listSubnets(client, project, scope))).then((lists) => lists.flat()),
    Promise.all(users.map((project) => listTenants(client, project, project === home.project, scope))).then((lists) =>
      lists.flat(),
    ),
  ]);
  const access = await Promise.all(
    existing.map(async (network) => [network[0], await surveyAccess(client, network, home, subnets)] as const),
  );
  return { projectNumber, rehearsal: scope.rehearsal, subnets, clusters, access: new Map(access) };
}

import type { Found, Inventory } from "../../tofu/inventory.ts";
import type { Entry } from "../../tofu/ledger.ts";
import type { ResourceType } from "../../tofu/resource.ts";
import type { Service } from "./api/client.ts";
import { awaitOperations } from "./api/operations.ts";
import { findProject, unlessProjectAbsent } from "./api/projects.ts";
import { hasThrowawayPool, isThrowawayPool, type LiveCluster, listClusters, problemOf } from "./gke/api.ts";
import { fillIn, type Identity, identities, type Known } from "./identities.ts";
import { completeImport } from "./imported.ts";
import { isNamesake, type Marked, readMark } from "./mark.ts";
import { lastPart } from "./names.ts";
import type { GcpRun } from "./run.ts";

interface Policy {
  bindings?: { role: string; members: string[]; condition?: unknown }[];
}

const changing = ["PROVISIONING", "RECONCILING", "STOPPING"];

const operationTargets: Record<string, string> = {
  google_container_cluster: "projects/{project}/locations/{location}/clusters/{name}",
  google_container_node_pool: "projects/{project}/locations/{location}/clusters/{cluster}",
  google_compute_router_nat: "projects/{project}/regions/{region}/routers/{router}",
};

function operationTarget({ type, known }: Entry): string | undefined {
  const identity = identities[type as ResourceType];
  const template = operationTargets[type] ?? (identity?.service === "compute" ? identity.path : undefined);
  return template && fillIn(template, known);
}

/** Finds a root's resources through Google's APIs. */
export function gcpInventory(run: GcpRun): Inventory {
  const client = run.client;
  const underWay = new Map<string, Promise<unknown>>();

  /** Resources that are looked for together share a list or a policy. Nothing is kept beyond that. */
  function together<Reply>(key: string, read: () => Promise<Reply>): Promise<Reply> {
    const reading = underWay.get(key) ?? read().finally(() => underWay.delete(key));
    underWay.set(key, reading);
    return reading as Promise<Reply>;
  }

  function get<Reply>(
    service: Service,
    path: string,
    project: string | undefined,
    method = "GET",
  ): Promise<Reply | undefined> {
    return together(`${service} ${path}`, () => {
      const read = client.find<Reply>(service, path, method);
      return project ? unlessProjectAbsent(client, project, read) : read;
    });
  }

  function ownerOf(live: Marked): Pick<Found, "owner" | "markedBy"> {
    const mark = readMark(live);
    if (!mark) return { owner: "unmarked" };
    const owner = !isNamesake(mark, run.mark) ? "foreign" : mark.id === run.mark.id ? "ours" : "namesake";
    return { owner, markedBy: `fleet ${mark.fleet}, environment ${mark.environment}` };
  }

  async function clusterAt(
    { project = "", location }: Known,
    name: string | undefined,
  ): Promise<LiveCluster | undefined> {
    const clusters = await together(`clusters ${project}`, () => listClusters(client, project, run.regions));
    return clusters.find((cluster) => cluster.name === name && cluster.location === location);
  }

  function bucketOf(link: string): Promise<Marked | undefined> {
    return get("storage", `b/${lastPart(link)}`, undefined);
  }

  const finders: Record<string, (known: Known) => Promise<Found | undefined>> = {
    async google_project({ project_id = "" }) {
      const live = await findProject(client, project_id);
      return live && { importId: project_id, ...ownerOf(live) };
    },
    async google_project_service({ project, service }) {
      const live = await get<{ state: string }>("serviceusage", `projects/${project}/services/${service}`, project);
      return live?.state === "ENABLED" ? { importId: `${project}/${service}`, owner: "shared" } : undefined;
    },
    async google_compute_router_nat({ project, region, router, name }) {
      const path = `projects/${project}/regions/${region}/routers/${router}`;
      const live = await get<Marked & { nats?: { name: string }[] }>("compute", path, project);
      return live?.nats?.some((nat) => nat.name === name)
        ? { importId: `${path}/${name}`, ...ownerOf(live) }
        : undefined;
    },
    async google_tags_location_tag_binding({ location, parent = "", tag_value }) {
      const bucket = await bucketOf(parent);
      if (!bucket) return undefined;
      const path = `${location}/tagBindings?parent=${encodeURIComponent(parent)}`;
      const bindings = await client.list<{ name: string; tagValue: string }>("tagBindings", path, "tagBindings");
      const live = bindings.find(({ tagValue }) => tagValue === tag_value);
      return live && { importId: `${location}/${live.name}`, ...ownerOf(bucket) };
    },
    async google_container_cluster(known) {
      const live = await clusterAt(known, known.name);
      if (!live) return undefined;
      return {
        importId: `projects/${known.project}/locations/${known.location}/clusters/${known.name}`,
        ...ownerOf(live),
        broken: live.status === "ERROR",
        problem: problemOf(live),
        busy: changing.includes(live.status),
        unfinished: live.autopilot?.enabled ? undefined : { remove_default_node_pool: !hasThrowawayPool(live) },
      };
    },
    async google_container_node_pool(known) {
      const cluster = await clusterAt(known, known.cluster);
      const pool = cluster?.nodePools?.find((one) => one.name === known.name && !isThrowawayPool(one));
      if (!cluster || !pool) return undefined;
      return {
        importId: `${known.project}/${known.location}/${known.cluster}/${known.name}`,
        ...ownerOf(cluster),
        broken: pool.status === "ERROR",
        problem: problemOf(pool),
        busy: changing.includes(pool.status),
      };
    },
  };

  async function findBy(
    { service, policy, unmarkable, ...identity }: Identity,
    known: Known,
  ): Promise<Found | undefined> {
    const path = fillIn(identity.path, known);
    const importId = fillIn(identity.importId ?? identity.path, known);
    if (!path || !importId) return undefined;
    const project = known.project ?? /^projects\/([a-z][^/]+)/.exec(path)?.[1];
    if (!policy) {
      const live = await get<Marked>(service, path, project);
      return live && { importId, ...(unmarkable ? { owner: "unmarkable" } : ownerOf(live)) };
    }
    // It is not documented what Cloud DNS answers for the policy of a zone that does not exist.
    if (service === "dns" && !(await get(service, path, project))) return undefined;
    const { role, member = "" } = known;
    const { bindings = [] } = (await get<Policy>(service, path + policy.suffix, project, policy.method)) ?? {};
    const granted = bindings.some(
      (binding) => binding.role === role && !binding.condition && binding.members.includes(member),
    );
    return granted ? { importId: `${importId} ${role} ${member}`, owner: "shared" } : undefined;
  }

  return {
    complete: completeImport,
    async find({ type, known }: Entry): Promise<Found | undefined> {
      const identity = identities[type as ResourceType];
      return finders[type]?.(known) ?? (identity && findBy(identity, known));
    },
    // Listing the tags of a bucket that is gone gives 403, not 404.
    isOrphan: async ({ type, known }) =>
      type === "google_tags_location_tag_binding" && known.parent !== undefined && !(await bucketOf(known.parent)),
    waitIdle: (entries) =>
      awaitOperations(
        run,
        entries.flatMap((entry) => operationTarget(entry) ?? []),
      ),
  };
}

import { groupBy, sum } from "../../../base/collections.ts";
import { type Diagnostic, error } from "../../../diagnostics/diagnostic.ts";
import { type Change, destroys } from "../../../engine/change.ts";
import type { Findings, Goal } from "../../../engine/plan.ts";
import { argumentsOf } from "../../../tofu/arguments.ts";
import type { Resource } from "../../../tofu/resource.ts";
import type { Root } from "../../../tofu/root.ts";
import { settingsOf } from "../api/credentials.ts";
import { pathOf } from "../api/operations.ts";
import { clusterType, poolType } from "../classes.ts";
import { isOurs } from "../mark.ts";
import { derivedName, lastPart, regionOf } from "../names.ts";
import type { GcpRun } from "../run.ts";
import { type LiveCluster, type LivePool, servingStates } from "./api.ts";
import { valueAt } from "./settings/paths.ts";

/** A pool that runs. */
export interface RunningPool {
  cluster: LiveCluster;
  pool: LivePool;
  /** In all of its zones. */
  nodes: number;
}

/** A pool that is about to be created, as OpenTofu gets it. */
export interface NewPool {
  resource: Resource;
  /** The pool of the file whose settings it has. */
  declaredAs: string;
  nodes: number;
}

/** GKE can't rename a pool, so a temporary one carries the load while the pool is made again under its own name. */
export interface PoolReplacement {
  change: Change;
  old: RunningPool;
  next: NewPool;
  temporary: NewPool;
  /** The temporary pool that an earlier run left. If it is healthy it may carry load already, and is used as it is. */
  leftover?: { deletion: Change; isHealthy: boolean };
}

export interface PoolPlan extends Findings {
  /** The root's changes, with the reasons that tell how pools and clusters are replaced. */
  changes: Change[];
  /** Those of them that are made by the stages of replace-pools.ts. */
  takenOver: Set<Change>;
  replacements: PoolReplacement[];
  /** Deletions of pools whose cluster stays. */
  outgoing: Change[];
  /** The fleet's pools that run. Empty unless old and new pools are about to run side by side. */
  running: RunningPool[];
  /** The pools that are created beside those, apart from `replacements`. */
  added: NewPool[];
  /** Autoscaled pools that start larger than their minimum, because they take over from others. */
  startingLarger: Resource[];
}

export interface PoolPlanInput {
  goal: Goal;
  root: Pick<Root, "recorded">;
  resources: readonly Resource[];
  live: readonly LiveCluster[];
  changes: readonly Change[];
}

/** On the nodes of a temporary pool. Its value is the pool that it stands in for. */
const temporaryLabel = "keelyard-temporary";

export function poolNameOf({ name }: { name: string }): string {
  return lastPart(name);
}

function temporaryNameOf(pool: string): string {
  return `${derivedName([pool], 36)}-tmp`;
}

/** A temporary pool is guarded under the name of the pool that it stands in for. */
function isTemporary({ name, guard }: Change): boolean {
  return guard !== undefined && guard !== name;
}

/** Only the instance groups know a pool's size, after a resize or the autoscaler. */
async function readRunningPools(run: GcpRun, clusters: readonly LiveCluster[]): Promise<RunningPool[]> {
  const path = `projects/${settingsOf(run).project}/aggregated/instanceGroupManagers`;
  type Group = { selfLink: string; targetSize?: number };
  const groups = await run.client.list<Group>("compute", path, "instanceGroupManagers");
  const sizes = new Map(groups.map(({ selfLink, targetSize = 0 }) => [pathOf(selfLink), targetSize]));
  return clusters.flatMap((cluster) =>
    (cluster.nodePools ?? []).map((pool) => {
      const nodes = sum(pool.instanceGroupUrls ?? [], (link) => sizes.get(pathOf(link)) ?? 0);
      return { cluster, pool, nodes };
    }),
  );
}

function zoneCountOf(resource: Resource, cluster: LiveCluster | undefined): number {
  const { node_locations: zones, location } = argumentsOf(resource);
  if (Array.isArray(zones)) return zones.length;
  return cluster?.locations?.length ?? (regionOf(String(location)) === location ? 3 : 1);
}

/** An autoscaled pool starts with the nodes that it takes over, as far as its bounds allow. */
function sizedFor(resource: Resource, cluster: LiveCluster | undefined, load: number): NewPool {
  const zones = zoneCountOf(resource, cluster);
  const declaredAs = poolNameOf(resource);
  const { node_count: fixed, initial_node_count: least = 0, autoscaling } = argumentsOf(resource);
  if (fixed !== undefined) return { resource, declaredAs, nodes: Number(fixed) * zones };
  const total = Number(valueAt(autoscaling, "total_max_node_count"));
  const most = total ? Math.floor(total / zones) : Number(valueAt(autoscaling, "max_node_count"));
  const perZone = Math.min(Math.ceil(load / zones), most);
  if (!(perZone > Number(least))) return { resource, declaredAs, nodes: Number(least) * zones };
  const overrides = { ...resource.overrides, initial_node_count: perZone };
  return { resource: { ...resource, overrides }, declaredAs, nodes: perZone * zones };
}

/** It has the new settings and the old pool's size. It does not autoscale, so it can't shrink before the drain. */
function temporaryFor(resource: Resource, old: RunningPool): NewPool {
  const zones = zoneCountOf(resource, old.cluster);
  const perZone = Math.ceil(old.nodes / zones);
  const name = temporaryNameOf(old.pool.name);
  const overrides = {
    name,
    node_count: perZone,
    initial_node_count: null,
    autoscaling: null,
    node_config: { labels: { [temporaryLabel]: old.pool.name } },
  };
  const body = argumentsOf(resource) as Resource["body"];
  return {
    resource: { ...resource, name: `${old.cluster.name}/${name}`, body, overrides },
    declaredAs: old.pool.name,
    nodes: perZone * zones,
  };
}

function temporaryNameTaken({ old, temporary }: PoolReplacement): Diagnostic {
  const message = `replacing ${old.cluster.name}/${old.pool.name} takes a temporary pool, and its name ${poolNameOf(temporary.resource)} is taken`;
  return error("name-taken", message, {
    cluster: old.cluster.name,
    at: temporary.resource.at,
    hint: "rename one of the two pools; a renamed pool needs no temporary one",
  });
}

function withReason(change: Change, reason: string): Change {
  return { ...change, reason: [change.reason, reason].filter(Boolean).join("; ") };
}

/** Works out how each pool that goes hands over its load. `running` must hold the pools of those clusters. */
export function arrangePools(input: PoolPlanInput, running: RunningPool[]): PoolPlan {
  const declared = new Map(input.resources.filter(({ type }) => type === poolType).map((pool) => [pool.name, pool]));
  const runningAs = new Map(running.map((one) => [`${one.cluster.name}/${one.pool.name}`, one]));
  const staying = stayingClusters(input);
  const isStayingPool = ({ type, cluster = "" }: Change): boolean => type === poolType && staying.has(cluster);
  const needsStandIn = (change: Change): boolean =>
    isStayingPool(change) &&
    change.action === "replace" &&
    !change.neverWorked &&
    (runningAs.get(change.name)?.nodes ?? 0) > 0;

  const changes = input.changes.map((change): Change => {
    if (needsStandIn(change)) {
      const { nodes = 0 } = runningAs.get(change.name) ?? {};
      return withReason(
        change,
        `the pool ${temporaryNameOf(poolNameOf(change))} carries the load of its ${nodes} nodes meanwhile`,
      );
    }
    if (change.type === clusterType && change.action === "replace" && !change.neverWorked) {
      return withReason(change, "the old cluster is deleted before the new one is created");
    }
    if (
      isStayingPool(change) &&
      change.action === "delete" &&
      isTemporary(change) &&
      declared.has(change.guard ?? "")
    ) {
      return { ...withReason(change, "an earlier run left this temporary pool"), harmless: true };
    }
    return change;
  });

  const deletions = changes.filter((change) => isStayingPool(change) && change.action === "delete");
  const replacements = changes.filter(needsStandIn).flatMap((change): PoolReplacement[] => {
    const resource = declared.get(change.name);
    const old = runningAs.get(change.name);
    if (!resource || !old) return [];
    const temporary = temporaryFor(resource, old);
    const deletion = deletions.find((other) => other.name === temporary.resource.name && isTemporary(other));
    const isHealthy = servingStates.includes(runningAs.get(temporary.resource.name)?.pool.status ?? "");
    const next = sizedFor(resource, old.cluster, old.nodes);
    return [{ change, old, next, temporary, leftover: deletion && { deletion, isHealthy } }];
  });
  const outgoing = deletions.filter((change) => !replacements.some(({ leftover }) => leftover?.deletion === change));

  const creations = changes.filter(
    (change) => change.type === poolType && ["create", "replace"].includes(change.action) && !needsStandIn(change),
  );
  const added = creations.flatMap(({ name, cluster }) => {
    const resource = declared.get(name);
    const handedOver = outgoing.filter((change) => change.cluster === cluster && !change.neverWorked);
    const load = sum(handedOver, (change) => runningAs.get(change.name)?.nodes ?? 0);
    const heirs = creations.filter((change) => change.cluster === cluster).length;
    const live = input.live.find((one) => one.name === cluster);
    return resource ? sizedFor(resource, live, load / heirs) : [];
  });

  const isTaken = ({ temporary: { resource }, leftover }: PoolReplacement): boolean =>
    !leftover && (declared.has(resource.name) || runningAs.has(resource.name));
  return {
    changes,
    takenOver: new Set([...replacements.map(({ change }) => change), ...deletions]),
    replacements,
    outgoing,
    running,
    added,
    startingLarger: added
      .map(({ resource }) => resource)
      .filter((resource) => declared.get(resource.name) !== resource),
    diagnostics: replacements.filter(isTaken).map(temporaryNameTaken),
  };
}

/** The clusters that are neither created, replaced nor deleted. */
function stayingClusters({ goal, changes }: PoolPlanInput): Set<string> {
  const staying = new Set(goal.present);
  for (const { type, name, action } of changes) if (type === clusterType && action !== "update") staying.delete(name);
  return staying;
}

export async function planPools(run: GcpRun, input: PoolPlanInput): Promise<PoolPlan> {
  const staying = stayingClusters(input);
  const losesPool = input.changes.some(
    (change) => change.type === poolType && destroys(change) && staying.has(change.cluster ?? ""),
  );
  const own = input.live.filter((cluster) => isOurs(cluster, run.mark));
  return arrangePools(input, losesPool ? await readRunningPools(run, own) : []);
}

/** Each turn replaces one pool per cluster, so that a cluster needs room for only one temporary pool. */
export function turnsOf({ replacements }: PoolPlan): PoolReplacement[][] {
  const byCluster = groupBy(replacements, ({ old }) => old.cluster.name);
  const turns = Math.max(0, ...byCluster.map((own) => own.length));
  return Array.from({ length: turns }, (_, turn) => byCluster.flatMap((own) => own[turn] ?? []));
}

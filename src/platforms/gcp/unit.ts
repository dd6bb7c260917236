import { type Diagnostic, hasErrors } from "../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../diagnostics/failure.ts";
import type { Change } from "../../engine/change.ts";
import type { Goal, Outcome, Pass, Unit } from "../../engine/unit.ts";
import { ancestorsOf } from "../../tofu/ledger.ts";
import type { Resource } from "../../tofu/resource.ts";
import type { Root } from "../../tofu/root.ts";
import { reviewSettings } from "./gke/settings/review.ts";
import { readSources } from "./gke/settings/sources.ts";
import { openGcpRoot } from "./root.ts";
import type { GcpRun } from "./run.ts";
import type { GcpTenant, Preflight } from "./tenant.ts";
import { withinWriteQuota } from "./write-quota.ts";

export const gcpUnitId = "gcp";

export interface RootUnit extends Unit {
  /** The root of the last plan. */
  root(): Root;
}

export interface RootSource {
  tenants: readonly GcpTenant[];
  clusters: readonly string[];
  /** What should exist once these clusters are gone. */
  resourcesWithout(clusters: readonly string[]): Promise<Resource[]>;
}

/** The selected clusters' resources, and the new shared ones that wait for no other cluster. */
function targetsOf({ declared, recorded }: Root, { present, absent }: Goal): string[] {
  const selected = new Set([...present, ...absent]);
  const entries = new Map([...recorded, ...declared]);
  const isOthers = (address: string): boolean => {
    const cluster = entries.get(address)?.cluster;
    return cluster !== undefined && !selected.has(cluster) && !recorded.has(address);
  };
  return [...entries.values()]
    .filter((entry) =>
      entry.cluster === undefined
        ? present.length > 0 && !recorded.has(entry.address) && ![...ancestorsOf(entry, entries)].some(isOthers)
        : selected.has(entry.cluster),
    )
    .map(({ address }) => address);
}

/** The deletions that wait for the rest of a pass: pools that new ones take over from, and what those still use. */
function retiredLater(changes: readonly Change[]): Change[] {
  const pools = changes.filter(({ type }) => type === "google_container_node_pool");
  const gaining = new Set(pools.filter(({ action }) => action === "create").map(({ cluster }) => cluster));
  const outgoing = pools.filter(({ action, cluster }) => action === "delete" && gaining.has(cluster));
  const replaced = changes.filter(({ type, action }) => type === "google_container_cluster" && action === "replace");
  // A pool can't outlive its cluster.
  const waiting = new Set(
    outgoing.map(({ cluster }) => cluster).filter((name) => !replaced.some(({ cluster }) => cluster === name)),
  );
  if (waiting.size === 0) return [];
  return changes.filter(
    ({ action, cluster }) => action === "delete" && (cluster === undefined || waiting.has(cluster)),
  );
}

/** The environment's one root, as a unit. */
export function gcpUnit(run: GcpRun, { tenants, clusters, resourcesWithout }: RootSource): RootUnit {
  let root: Root;
  let preflightAgain: (() => Promise<Preflight>) | undefined;

  async function preflight(present: readonly string[], changes: readonly Change[]): Promise<Preflight> {
    const ownClusters = ({ platform }: GcpTenant): string[] =>
      present.filter((name) => run.fleet.clusters.get(name)?.platform === platform);
    const reports = await Promise.all(tenants.map((tenant) => tenant.preflight?.(run, ownClusters(tenant), changes)));
    return {
      diagnostics: reports.flatMap((report): Diagnostic[] => report?.diagnostics ?? []),
      incomplete: reports.some((report) => report?.incomplete),
    };
  }

  /** Makes only the project and its APIs, so that the checks that need them come before anything that costs. */
  async function prepare({ changes, confirm }: Pass): Promise<Change[]> {
    const ask = preflightAgain;
    if (!ask) return [];
    const first = changes.filter(({ type }) => type === "google_project" || type === "google_project_service");
    const problems = (await root.apply(first, confirm)).flatMap((outcome) => outcome.diagnostics);
    run.signal.throwIfAborted();
    const diagnostics = problems.length > 0 ? problems : (await ask()).diagnostics;
    if (hasErrors(diagnostics)) throw new KeelyardError(diagnostics.filter(({ severity }) => severity === "error"));
    preflightAgain = undefined;
    return first;
  }

  function make(changes: readonly Change[], { confirm }: Pass): Promise<Outcome[]> {
    return withinWriteQuota(run, changes, (round) => root.apply(round, confirm));
  }

  async function apply(pass: Pass): Promise<Outcome[]> {
    for (const tenant of tenants) if (await tenant.assist?.(run, pass.changes)) root.discardPlan();
    const later = retiredLater(pass.changes);
    const elsewhere = new Set([...(await prepare(pass)), ...later]);
    const outcomes = await make(
      pass.changes.filter((change) => !elsewhere.has(change)),
      pass,
    );
    const failed = new Set(outcomes.filter(({ ok }) => !ok).map(({ cluster }) => cluster));
    const due = later.filter(({ cluster }) => (cluster === undefined ? failed.size === 0 : !failed.has(cluster)));
    return due.length === 0 ? outcomes : [...outcomes, ...(await make(due, pass))];
  }

  return {
    id: gcpUnitId,
    clusters,
    makesReady: true,
    root: () => root,
    needs: () => [],
    async plan(goal) {
      const resources = goal.shared === "remove" ? [] : await resourcesWithout(goal.absent);
      root = await openGcpRoot(run, { id: gcpUnitId, resources });
      const planned = await root.plan(goal.shared === "keep" ? targetsOf(root, goal) : undefined);
      const review = reviewSettings(await readSources(run), goal.present, planned);
      const { changes } = review;
      const { diagnostics, incomplete } = await preflight(goal.present, changes);
      if (incomplete) preflightAgain = () => preflight(goal.present, changes);
      return { changes, diagnostics: [...review.diagnostics, ...diagnostics] };
    },
    apply,
    destroy: (pass) => make(pass.changes, pass),
  };
}

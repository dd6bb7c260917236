import type { Action, Change } from "../../../engine/change.ts";
import { type Confirm, forEachCluster, type Work } from "../../../engine/plan.ts";
import { poolType } from "../classes.ts";
import { gcpUnit } from "../root.ts";
import type { RootWork } from "../root-work.ts";
import { assertReachable, drainPools, whereHealthy } from "./drain.ts";
import { type PoolPlan, type PoolReplacement, poolNameOf, turnsOf } from "./pool-plan.ts";

const needsMachines = "it needs a running cluster";

function temporaryChange({ change, temporary }: PoolReplacement, action: Action): Change {
  return { unit: change.unit, cluster: change.cluster, type: poolType, name: temporary.resource.name, action };
}

/** The stages that replace one pool in each of these clusters, side by side. */
function replaceOneEach(work: RootWork, replacements: readonly PoolReplacement[]): Work[] {
  const { run } = work;
  const changes = replacements.map(({ change }) => change);
  const leftovers = replacements.flatMap(({ leftover }) => leftover?.deletion ?? []);
  const among = (due: readonly Change[]): PoolReplacement[] =>
    replacements.filter(({ change }) => due.includes(change));
  const standIns = new Set(replacements.map(({ temporary }) => temporary.resource.name));
  // Whoever approved a replacement approved its temporary pool.
  const besideStandIns =
    (confirm: Confirm): Confirm =>
    (found) =>
      confirm(found.filter(({ type, name }) => !(type === poolType && standIns.has(name))));

  const drainEach = (title: string, drain: (replacement: PoolReplacement) => Promise<void>): Work => ({
    title,
    unit: gcpUnit,
    changes,
    needsMachines,
    run: (due) =>
      forEachCluster(due, (cluster) =>
        Promise.all(among(due.filter((change) => change.cluster === cluster)).map(drain)),
      ),
  });

  return [
    drainEach("reach the cluster", ({ old }) => assertReachable(run, old.cluster.name)),
    work.of(
      "create the temporary pool",
      replacements.filter(({ leftover }) => !leftover?.isHealthy).map(({ change }) => change),
      (due, confirm) => {
        const creations = among(due).map((replacement) => temporaryChange(replacement, "create"));
        const interim = among(due).map(({ temporary }) => temporary.resource);
        return work.apply(creations, besideStandIns(confirm), interim);
      },
    ),
    drainEach("drain the old pool", ({ old, temporary }) =>
      drainPools(run, old.cluster.name, { from: [old.pool.name], onto: [poolNameOf(temporary.resource)] }),
    ),
    work.of("recreate the pool", changes, (due, confirm) =>
      whereHealthy(
        run,
        due,
        (cluster) =>
          among(due)
            .filter(({ change }) => change.cluster === cluster)
            .map(({ temporary }) => poolNameOf(temporary.resource)),
        (ready) =>
          work.apply(
            ready,
            confirm,
            among(ready).map(({ next }) => next.resource),
          ),
      ),
    ),
    drainEach("drain the temporary pool", ({ old, temporary }) =>
      drainPools(run, old.cluster.name, { from: [poolNameOf(temporary.resource)], onto: [old.pool.name] }),
    ),
    work.of("delete the temporary pool", [...changes, ...leftovers], (due, confirm) =>
      whereHealthy(
        run,
        due,
        (cluster) =>
          among(due)
            .filter(({ change }) => change.cluster === cluster)
            .map(({ old }) => old.pool.name),
        (ready) =>
          work.apply(
            among(ready).map((replacement) => temporaryChange(replacement, "delete")),
            besideStandIns(confirm),
          ),
      ),
    ),
  ];
}

export function replacePools(work: RootWork, plan: PoolPlan): Work[] {
  return turnsOf(plan).flatMap((turn) => replaceOneEach(work, turn));
}

/** Deleting a GKE pool does not honour disruption budgets, so each is drained first. */
export function deleteOldPools(work: RootWork, { outgoing }: PoolPlan): Work[] {
  const { run } = work;
  const declaredPools = (cluster: string): string[] =>
    Object.keys(run.fleet.document.clusters?.[cluster]?.nodePools ?? {});
  const drain: Work = {
    title: "drain the old pools",
    unit: gcpUnit,
    changes: outgoing.filter(({ neverWorked }) => !neverWorked),
    needsMachines,
    run: (due) =>
      forEachCluster(due, (cluster) => {
        const from = due.filter((change) => change.cluster === cluster).map(poolNameOf);
        return drainPools(run, cluster, { from, onto: declaredPools(cluster) });
      }),
  };
  const remove = work.of("delete old pools", outgoing, (due, confirm) =>
    whereHealthy(run, due, declaredPools, (ready) => work.apply(ready, confirm)),
  );
  return [drain, remove];
}

import { diagnosticsOf, KeelyardError, keelyardError } from "../../../diagnostics/failure.ts";
import type { Change } from "../../../engine/change.ts";
import { forEachCluster, type Outcome } from "../../../engine/plan.ts";
import { runStep } from "../../../engine/step.ts";
import { type KubeClient, kubeClient } from "../../../kubernetes/client.ts";
import { drainNodes, liftOwnCordons } from "../../../kubernetes/drain.ts";
import { nodeStates } from "../../../kubernetes/nodes.ts";
import { listNames } from "../../../spec/names.ts";
import { gcpUnit } from "../root.ts";
import { findOwnCluster, type GcpRun } from "../run.ts";
import { gkeAccess } from "./access.ts";
import { describeHealth, servingStates } from "./api.ts";

/** GKE's own upgrades wait as long for a disruption budget. */
const defaultDrainSeconds = 3600;

const withoutDrain = "KEELYARD_DRAIN=off goes on without a drain, and so without regard to disruption budgets";

/** Throws unless each of these pools serves. It is what lets the pool that they take over from go. */
async function assertHealthy(run: GcpRun, cluster: string, pools: readonly string[]): Promise<void> {
  const live = await findOwnCluster(run, cluster);
  for (const name of pools) {
    const pool = live?.nodePools?.find((one) => one.name === name);
    if (pool && servingStates.includes(pool.status)) continue;
    const state = pool
      ? describeHealth(`the pool ${cluster}/${name}`, pool)
      : `the pool ${cluster}/${name} does not exist`;
    throw keelyardError("pool-unhealthy", `no pool of ${cluster} was deleted, because ${state}`, {
      at: ["clusters", cluster, "nodePools"],
      hint: "repair that pool, or take it out of the file; then run the same command again",
    });
  }
}

/** Makes the changes of those clusters whose `successors` are healthy, and fails the others. */
export async function whereHealthy(
  run: GcpRun,
  due: readonly Change[],
  successors: (cluster: string) => readonly string[],
  make: (changes: Change[]) => Promise<Outcome[]>,
): Promise<Outcome[]> {
  const checked = await forEachCluster(due, (cluster) => assertHealthy(run, cluster, successors(cluster)));
  const failed = checked.filter(({ ok }) => !ok);
  const ready = due.filter((change) => !failed.some(({ cluster }) => cluster === change.cluster));
  return [...failed, ...(await make(ready))];
}

async function withApi(run: GcpRun, cluster: string, work: (kube: KubeClient) => Promise<void>): Promise<void> {
  if (run.env.KEELYARD_DRAIN === "off") {
    run.emit({ kind: "skipped", unit: gcpUnit, cluster, step: "drain", reason: "KEELYARD_DRAIN is off" });
    return;
  }
  const access = await gkeAccess(run, cluster);
  if (!access) throw new Error(`${cluster} has no API to drain its nodes through`);
  const kube = kubeClient(access, run);
  try {
    await kube.call("GET", "/api/v1/nodes?limit=1").catch((thrown: unknown) => {
      const notes = ["a pool is drained through the cluster's API before it is deleted", withoutDrain];
      throw new KeelyardError(
        diagnosticsOf(thrown).map((problem) => ({ ...problem, notes: [...(problem.notes ?? []), ...notes] })),
      );
    });
    await work(kube);
  } finally {
    await kube.close();
  }
}

export function assertReachable(run: GcpRun, cluster: string): Promise<void> {
  return withApi(run, cluster, async () => {});
}

function drainSeconds({ env }: GcpRun): number {
  const given = env.KEELYARD_DRAIN_TIMEOUT;
  if (!given) return defaultDrainSeconds;
  if (/^\d+$/.test(given)) return Number(given);
  const hint = "give a number of seconds, such as 600";
  throw keelyardError("invalid-value", `KEELYARD_DRAIN_TIMEOUT is "${given}"`, { hint });
}

/** Moves the pods from some of a cluster's pools onto the others, within their disruption budgets. */
export async function drainPools(
  run: GcpRun,
  cluster: string,
  { from, onto }: { from: readonly string[]; onto: readonly string[] },
): Promise<void> {
  await assertHealthy(run, cluster, onto);
  const seconds = drainSeconds(run);
  const polling = { signal: run.signal, timeoutMs: seconds * 1000, intervalMs: run.client.pollMs };
  await withApi(run, cluster, async (kube) => {
    const nodes = await nodeStates(kube);
    const nodesOf = (pools: readonly string[]): string[] =>
      nodes
        .filter(({ labels }) => pools.includes(labels["cloud.google.com/gke-nodepool"] ?? ""))
        .map(({ name }) => name);
    // An earlier run may have drained the pools that are now to take the load.
    await liftOwnCordons(kube, nodesOf(onto));
    await runStep(run, { unit: gcpUnit, cluster, step: `draining ${listNames(from)}` }, async () => {
      const blockers = await drainNodes(kube, nodesOf(from), polling);
      if (blockers.length === 0) return;
      throw keelyardError(
        "drain-blocked",
        `${listNames(from.map((pool) => `${cluster}/${pool}`))} could not be drained in ${seconds} s, and stays`,
        {
          notes: blockers.slice(0, 8),
          hint: "ease the disruption budget, or let the pods run on the other pools; then run the same command again",
        },
      );
    });
  });
}

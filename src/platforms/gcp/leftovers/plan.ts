import { type Change, clustersIn } from "../../../engine/change.ts";
import { type Confirm, type Findings, forEachCluster, type Outcome, type Work } from "../../../engine/plan.ts";
import { runStep } from "../../../engine/step.ts";
import type { Root } from "../../../tofu/root.ts";
import { gcpUnit } from "../root.ts";
import type { GcpRun } from "../run.ts";
import { findGkeLeftovers, type GkeLeftovers, storeTraces, warnOfKept } from "./gke.ts";
import { leftoverChanges, sweep } from "./sweep.ts";

export interface SweepPlan extends Findings {
  /** It follows the clusters' deletion, since a cluster that runs makes again whatever is deleted. */
  work: Work;
  /** Records what tells these clusters' load balancers from all others, while the clusters can still be asked. */
  beforeDeletion(clusters: readonly string[], confirm: Confirm): Promise<void>;
}

/** Plans the deletion of what Kubernetes made for GKE clusters that go. It would block that of their subnets. */
export async function planSweep(run: GcpRun, root: Root, leaving: readonly string[]): Promise<SweepPlan> {
  const changesFor = (found: readonly GkeLeftovers[]): Change[] =>
    found.flatMap((leftovers) => leftoverChanges(gcpUnit, leftovers)).map((change) => ({ ...change, harmless: true }));

  async function beforeDeletion(clusters: readonly string[], confirm: Confirm): Promise<void> {
    const found = await findGkeLeftovers(run, root, clusters);
    const changes = changesFor(found);
    confirm(changes);
    if (changes.length === 0) return;
    const traces = found.map(({ trace }) => trace);
    await storeTraces(run, clusters, traces);
  }

  async function sweepAll(due: readonly Change[]): Promise<Outcome[]> {
    const found = await findGkeLeftovers(run, root, clustersIn(due));
    return forEachCluster(due, async (cluster) => {
      const own = found.find((leftovers) => leftovers.cluster === cluster);
      const step = { unit: gcpUnit, cluster, step: "deleting what Kubernetes left behind" };
      if (own) await runStep(run, step, () => sweep(run, own));
      await storeTraces(run, [cluster], []);
    });
  }

  const found = await findGkeLeftovers(run, root, leaving);
  return {
    diagnostics: await warnOfKept(run, found),
    work: { title: "sweep load balancers", unit: gcpUnit, changes: changesFor(found), run: sweepAll },
    beforeDeletion,
  };
}

import { type Change, clustersIn } from "../../../engine/change.ts";
import {
  type Confirm,
  type Findings,
  forEachCluster,
  type Goal,
  type Outcome,
  type Work,
} from "../../../engine/plan.ts";
import { runStep } from "../../../engine/step.ts";
import type { Root } from "../../../tofu/root.ts";
import { clusterType } from "../classes.ts";
import { gcpUnit } from "../root.ts";
import type { GcpRun } from "../run.ts";
import { findGkeLeftovers, findLeftoversOfReplaced, type GkeLeftovers, storeTraces, warnOfKept } from "./gke.ts";
import { leftoverChanges, sweep } from "./sweep.ts";

export interface SweepPlan extends Findings {
  /** Records what tells these clusters' load balancers from all others, while the clusters can still be asked. */
  beforeDeletion(clusters: readonly string[], confirm: Confirm): Promise<void>;
  /** It follows the clusters' deletion, since a cluster that runs makes again whatever is deleted. */
  afterDeletion: Work;
  /** The same two for clusters that are replaced. The first also finishes the sweep of an earlier run. */
  beforeReplacement: Work;
  afterReplacement: Work;
}

function changesFor(found: readonly GkeLeftovers[]): Change[] {
  return found.flatMap((own) => leftoverChanges(gcpUnit, own)).map((change) => ({ ...change, harmless: true }));
}

function sweepEach(run: GcpRun, due: readonly Change[], found: readonly GkeLeftovers[]): Promise<Outcome[]> {
  return forEachCluster(due, async (cluster) => {
    const own = found.find((leftovers) => leftovers.cluster === cluster);
    if (!own) return;
    await runStep(run, { unit: gcpUnit, cluster, step: "deleting what Kubernetes left behind" }, () => sweep(run, own));
    await storeTraces(run, [cluster], []);
  });
}

/** Plans the deletion of what Kubernetes made for GKE clusters that go. It would block that of their subnets. */
export async function planSweep(
  run: GcpRun,
  root: Root,
  { present, absent }: Goal,
  rootChanges: readonly Change[],
): Promise<SweepPlan> {
  const replaced = clustersIn(rootChanges.filter(({ type, action }) => type === clusterType && action === "replace"));
  const [ofLeaving, ofReplaced, ofEarlier] = await Promise.all([
    findGkeLeftovers(run, root, absent),
    findGkeLeftovers(run, root, replaced),
    findLeftoversOfReplaced(
      run,
      present.filter((cluster) => !replaced.includes(cluster)),
    ),
  ]);
  const replacedChanges = changesFor(ofReplaced);
  const workOf = (changes: Change[], work: Work["run"]): Work => ({
    title: "sweep load balancers",
    unit: gcpUnit,
    changes,
    run: work,
  });
  const sweepReplaced = async (due: readonly Change[]): Promise<Outcome[]> =>
    sweepEach(run, due, await findLeftoversOfReplaced(run, clustersIn(due)));

  async function beforeDeletion(clusters: readonly string[], confirm: Confirm): Promise<void> {
    const found = await findGkeLeftovers(run, root, clusters);
    const changes = changesFor(found);
    confirm(changes);
    if (changes.length === 0) return;
    const traces = found.map(({ trace }) => trace);
    await storeTraces(run, clusters, traces);
  }

  return {
    diagnostics: await warnOfKept(run, [...ofLeaving, ...ofReplaced]),
    beforeDeletion,
    afterDeletion: workOf(changesFor(ofLeaving), async (due) =>
      sweepEach(run, due, await findGkeLeftovers(run, root, clustersIn(due))),
    ),
    beforeReplacement: workOf([...changesFor(ofEarlier), ...replacedChanges], async (due, confirm) => {
      await beforeDeletion(
        clustersIn(due).filter((cluster) => replaced.includes(cluster)),
        confirm,
      );
      return sweepReplaced(due);
    }),
    afterReplacement: workOf(replacedChanges, sweepReplaced),
  };
}

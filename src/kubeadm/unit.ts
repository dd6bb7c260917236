import { diagnosticsOf } from "../diagnostics/failure.ts";
import type { Outcome, Unit } from "../engine/unit.ts";
import { removalOf } from "./changes.ts";
import type { Cluster } from "./cluster.ts";
import { convergeCluster, planCluster } from "./converge.ts";
import { destroyCluster } from "./destroy.ts";
import { unitId } from "./state.ts";

/** One cluster's unit. `open` describes the cluster as it is at that moment. */
export function kubeadmUnit(
  name: string,
  needs: readonly string[],
  open: () => Promise<Cluster>,
  addonsFollow: () => boolean,
): Unit {
  let replace: readonly string[] = [];

  async function outcomeOf(work: (cluster: Cluster) => Promise<void>): Promise<Outcome[]> {
    const cluster = await open();
    const problems = await cluster.use(work).then(() => [], diagnosticsOf);
    return [{ cluster: name, ok: problems.length === 0, diagnostics: [...problems, ...cluster.warnings] }];
  }

  return {
    id: unitId(name),
    clusters: [name],
    needs: () => needs,
    makesReady: true,
    async plan(goal) {
      if (goal.absent.includes(name)) return { changes: removalOf(await open()), diagnostics: [] };
      if (!goal.present.includes(name)) return { changes: [], diagnostics: [] };
      replace = goal.replace;
      return (await open()).use((cluster) => planCluster(cluster, replace));
    },
    apply: (pass) =>
      outcomeOf((cluster) => convergeCluster(cluster, replace, (changes) => pass.confirm(changes), addonsFollow())),
    destroy: () => outcomeOf(destroyCluster),
  };
}

import { type Change, clustersIn } from "./change.ts";
import type { Goal, Outcome, Stage } from "./plan.ts";
import type { Run } from "./run.ts";

const unit = "protection";

/** The file and the record each protect a cluster, so no run can both lift the protection and delete. */
export function protectedClusters({ fleet, record }: Pick<Run, "fleet" | "record">): Set<string> {
  const everyCluster = [...fleet.clusters, ...Object.entries(record.clusters)];
  return new Set(everyCluster.filter(([, { protect }]) => protect).map(([name]) => name));
}

/** `protect` exists only in the record. As a change, it keeps a plan from being empty until it is stored. */
export function protectionStage(run: Run, goal: Goal): Stage {
  const isProtected = (cluster: string): boolean => run.fleet.clusters.get(cluster)?.protect === true;
  const changes = goal.present.flatMap((cluster): Change[] => {
    const before = run.record.clusters[cluster]?.protect;
    const after = isProtected(cluster);
    if (before === undefined || before === after) return [];
    const fields = [{ path: "protect", before, after }];
    return [{ unit, cluster, type: "keelyard_protection", name: cluster, action: "update", fields }];
  });
  return {
    title: "store the protection",
    unit,
    changes,
    after: [],
    async run(due): Promise<Outcome[]> {
      const clusters = clustersIn(due);
      await run.updateRecord((record) => {
        for (const name of clusters) Object.assign(record.clusters[name] ?? {}, { protect: isProtected(name) });
      });
      return clusters.map((cluster) => ({ cluster, ok: true, diagnostics: [] }));
    },
  };
}

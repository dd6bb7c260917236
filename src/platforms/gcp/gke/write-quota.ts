import { sum } from "../../../base/collections.ts";
import type { Change } from "../../../engine/change.ts";
import type { Budget } from "../../../engine/plan.ts";
import type { Resource } from "../../../tofu/resource.ts";
import { settingsOf } from "../api/credentials.ts";
import { clusterType, poolType } from "../classes.ts";
import type { GcpRun } from "../run.ts";

/** The rest of GKE's quota of writes is left for retries, and for the project's other users. */
const ourShare = 0.9;

/** How many calls to GKE's API a change takes at the most. */
export function gkeWritesOf({ type, action, fields = [] }: Pick<Change, "type" | "action" | "fields">): number {
  if (type !== clusterType && type !== poolType) return 0;
  // A new cluster's first pool has to be deleted.
  const create = type === clusterType ? 2 : 1;
  return { create, replace: create + 1, delete: 1, update: Math.max(1, fields.length), release: 0 }[action];
}

export function writeBudgetOf(run: GcpRun): Budget {
  const perMinute = settingsOf(run).gkeWritesPerMinute * ourShare;
  return { title: "GKE's quota of writes", perMinute, cost: gkeWritesOf };
}

/** Whether the creation of these resources takes more than one round. */
export function takesRounds(run: GcpRun, resources: readonly Resource[]): boolean {
  return sum(resources, ({ type }) => gkeWritesOf({ type, action: "create" })) > writeBudgetOf(run).perMinute;
}

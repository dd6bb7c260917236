import { setTimeout as sleep } from "node:timers/promises";
import { groupBy, partition, sum } from "../base/collections.ts";
import type { Change } from "./change.ts";
import type { Budget } from "./plan.ts";
import type { Run } from "./run.ts";

const minuteMs = 60_000;

/**
 * Splits changes into rounds that fit the budget, and keeps each cluster's changes together. A stage makes the shared
 * changes that a cluster needs along with it. The others come last and alone, since one may need a cluster that failed.
 */
export function roundsOf(changes: readonly Change[], budget: Budget | undefined): Change[][] {
  if (!budget || sum(changes, budget.cost) <= budget.perMinute) return [[...changes]];
  const [shared, owned] = partition(changes, ({ cluster }) => cluster === undefined);
  const rounds: Change[][] = [];
  for (const own of groupBy(owned, ({ cluster }) => String(cluster))) {
    const last = rounds.at(-1);
    if (last && sum([...last, ...own], budget.cost) <= budget.perMinute) last.push(...own);
    else rounds.push(own);
  }
  return shared.length > 0 ? [...rounds, shared] : rounds;
}

/** Keeps a run's rounds a minute apart where they would pass their budget together. */
export class Pacer {
  readonly #run: Pick<Run, "emit" | "signal">;
  /** The rounds that have ended. Any of a round's writes may have been sent in its last moment. */
  readonly #ended: { budget: Budget; at: number; cost: number }[] = [];

  constructor(run: Pick<Run, "emit" | "signal">) {
    this.#run = run;
  }

  async pace<Result>(budget: Budget | undefined, round: Change[], work: () => Promise<Result>): Promise<Result> {
    const cost = budget ? sum(round, budget.cost) : 0;
    if (!budget || cost === 0) return work();
    const waitMs = this.#roomAt(budget, cost) - Date.now();
    if (waitMs > 0) {
      const message = `waiting ${Math.ceil(waitMs / 1000)} s, to stay within ${budget.title}`;
      this.#run.emit({ kind: "note", message });
      await sleep(waitMs, undefined, { signal: this.#run.signal });
    }
    try {
      return await work();
    } finally {
      this.#ended.push({ budget, at: Date.now(), cost });
    }
  }

  /** The time from which the last minute's rounds leave room for this cost. */
  #roomAt(budget: Budget, cost: number): number {
    let total = cost;
    for (const round of this.#ended.filter((ended) => ended.budget === budget).reverse()) {
      total += round.cost;
      if (total > budget.perMinute) return round.at + minuteMs;
    }
    return 0;
  }
}

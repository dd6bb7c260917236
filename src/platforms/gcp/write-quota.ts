import { setTimeout as sleep } from "node:timers/promises";
import { groupBy } from "../../base/collections.ts";
import { diagnosticsOf } from "../../diagnostics/failure.ts";
import type { Change } from "../../engine/change.ts";
import { oncePerRun } from "../../engine/run.ts";
import type { Outcome } from "../../engine/unit.ts";
import { settingsOf } from "./api/credentials.ts";
import type { GcpRun } from "./run.ts";

const minuteMs = 60_000;

/** The rest of the quota is left for retries, and for the project's other users. */
const ourShare = 0.9;

/** The rounds that have ended. Any of a round's writes may have been sent in its last moment. */
const historyOf: (run: GcpRun) => { endedAt: number; writes: number }[] = oncePerRun(() => []);

/** How many calls to GKE's API a change takes at the most. */
function writesOf({ type, action, fields = [] }: Change): number {
  if (!type.startsWith("google_container_")) return 0;
  // A new cluster's first pool has to be deleted.
  const create = type === "google_container_cluster" ? 2 : 1;
  return { create, replace: create + 1, delete: 1, update: Math.max(1, fields.length) }[action];
}

function totalOf(changes: readonly Change[]): number {
  return changes.reduce((sum, change) => sum + writesOf(change), 0);
}

/**
 * Splits changes into rounds of at most `budget` writes, and keeps each cluster's together. OpenTofu makes the
 * shared changes that a cluster needs along with it. The rest come last and alone, since one may need a cluster that failed.
 */
export function roundsOf(changes: readonly Change[], budget: number): Change[][] {
  if (totalOf(changes) <= budget) return [[...changes]];
  const rounds: Change[][] = [];
  const owned = changes.filter(({ cluster }) => cluster !== undefined);
  for (const own of groupBy(owned, ({ cluster = "" }) => cluster)) {
    const last = rounds.at(-1);
    if (last && totalOf(last) + totalOf(own) <= budget) last.push(...own);
    else rounds.push(own);
  }
  const shared = changes.filter(({ cluster }) => cluster === undefined);
  return shared.length > 0 ? [...rounds, shared] : rounds;
}

async function awaitRoom(run: GcpRun, writes: number, budget: number): Promise<void> {
  let sum = writes;
  const crowding = historyOf(run).findLast((round) => {
    sum += round.writes;
    return writes > 0 && round.writes > 0 && sum > budget;
  });
  const waitMs = crowding ? crowding.endedAt + minuteMs - Date.now() : 0;
  if (waitMs <= 0) return;
  run.emit({ kind: "note", message: `waiting ${Math.ceil(waitMs / 1000)} s, to stay within GKE's quota of writes` });
  await sleep(waitMs, undefined, { signal: run.signal });
}

/** OpenTofu can cap what runs at once but not the rate, so a large change is made in rounds, a minute apart. */
export async function withinWriteQuota(
  run: GcpRun,
  changes: readonly Change[],
  apply: (changes: readonly Change[]) => Promise<Outcome[]>,
): Promise<Outcome[]> {
  const budget = settingsOf(run).gkeWritesPerMinute * ourShare;
  const outcomes: Outcome[] = [];
  for (const [index, round] of roundsOf(changes, budget).entries()) {
    const failures = outcomes.filter(({ ok }) => !ok);
    // A cluster that failed may still use the shared resources that were to go.
    const due = round.filter(({ cluster, action }) => cluster !== undefined || action !== "delete" || !failures.length);
    const blocked = [...new Set(due.map(({ cluster }) => cluster))].map((cluster) => ({
      cluster,
      ok: false,
      diagnostics: [],
    }));
    if (failures.some(({ cluster }) => cluster === undefined)) {
      outcomes.push(...blocked);
      continue;
    }
    try {
      await awaitRoom(run, totalOf(due), budget);
      outcomes.push(...(await apply(due)));
    } catch (thrown) {
      if (index === 0) throw thrown;
      // Thrown on, it would fail the clusters of the earlier rounds too.
      outcomes.push({ ok: false, diagnostics: diagnosticsOf(thrown) }, ...blocked);
    }
    historyOf(run).push({ endedAt: Date.now(), writes: totalOf(due) });
  }
  return outcomes;
}

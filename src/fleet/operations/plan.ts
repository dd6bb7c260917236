import { type Diagnostic, warning } from "../../diagnostics/diagnostic.ts";
import type { Change } from "../../engine/change.ts";
import type { Fleet } from "../../spec/fleet.ts";
import type { StateStore } from "../../state/store.ts";
import { guardVerdict } from "../consent.ts";
import type { PlanOptions } from "../options.ts";
import { assertReplaceable, savedPlanOutput } from "../output-file.ts";
import { propose } from "../proposal.ts";
import type { PlanResult, RunResult } from "../results.ts";
import { savePlan } from "../saved-plan.ts";
import { withSession } from "../session.ts";

async function checkMove(store: StateStore): Promise<Diagnostic[]> {
  const from = await store.leaving();
  if (from === undefined) return [];
  const details = { at: ["state"], hint: "if that is not meant, put `state` back as it was" };
  return [warning("state-will-move", `the next apply moves the state from ${from} to ${store.place}`, details)];
}

/** What `apply` would change, drift included. It takes no lock and stores nothing. */
export function plan(fleet: Fleet, options: PlanOptions = {}): Promise<PlanResult> {
  const empty: Omit<PlanResult, keyof RunResult> = { changes: [] as Change[] };
  return withSession(fleet, options, { command: "plan", writable: false, empty }, async (session) => {
    const { only, replace = [], out } = options;
    if (out !== undefined) await assertReplaceable(out, savedPlanOutput);
    session.report(await checkMove(session.run.store));
    const proposal = await propose(session, { destroying: false, narrowed: only !== undefined, replace });
    const { changes, waves } = proposal;
    if (options.frozenLock) session.locked.assertHolds(session.run.record.id, session.run.choices);
    const { refusals, mustName } = guardVerdict(session.run, changes, []);
    if (out !== undefined && refusals.length === 0) await savePlan(out, session, proposal, options);
    return { changes, waves, mustName, diagnostics: refusals };
  });
}

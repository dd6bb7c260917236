import { diagnosticsOf } from "../../diagnostics/failure.ts";
import { confirmAgainst } from "../../engine/approval.ts";
import type { ClusterState } from "../../engine/scheduler.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { carryOut } from "../carry-out.ts";
import { obtainConsent } from "../consent.ts";
import type { ApplyOptions, WriteOptions } from "../options.ts";
import { propose } from "../proposal.ts";
import type { ApplyResult, PlanResult, RunResult } from "../results.ts";
import { assertFresh, readSavedPlan, type SavedPlan } from "../saved-plan.ts";
import { withSession } from "../session.ts";

async function change(
  fleet: Fleet,
  command: "apply" | "destroy",
  options: ApplyOptions,
  saved?: SavedPlan,
): Promise<ApplyResult> {
  const destroying = command === "destroy";
  const narrowed = options.only !== undefined;
  const states = new Map<string, ClusterState>();
  // Filled in on the way, so that a refused or interrupted run still tells its plan.
  const planned: Omit<PlanResult, keyof RunResult> = { changes: [] };
  const result = await withSession(fleet, options, { command, writable: true, empty: planned }, async (session) => {
    const { run, locked } = session;
    if (saved) assertFresh(saved, session);
    const proposal = await propose(session, { destroying, narrowed, replace: options.replace ?? [] });
    Object.assign(planned, { changes: proposal.changes, waves: proposal.waves });
    if (saved) {
      assertFresh(saved, session, proposal);
      confirmAgainst(saved.changes)(proposal.changes);
    }
    if (options.frozenLock && !destroying) locked.assertHolds(run.record.id, run.choices);
    await obtainConsent(session, proposal, options);
    if (destroying && run.record.serial === 0 && proposal.changes.length === 0) return {};
    const ok = await carryOut(session, proposal, destroying, states);
    if (ok && destroying && !narrowed && !options.frozenLock) await locked.write(undefined);
    return {};
  });
  return { ...result, outcomes: Array.from(states, ([name, state]) => ({ name, state })) };
}

/** Plans, asks, and brings what exists in line with the fleet. One cluster's failure leaves the rest to finish. */
export async function apply(fleet: Fleet, options: ApplyOptions = {}): Promise<ApplyResult> {
  if (options.plan === undefined) return change(fleet, "apply", options);
  let saved: SavedPlan;
  try {
    saved = await readSavedPlan(options.plan, fleet, options);
  } catch (thrown) {
    const sandbox = options.sandbox ?? false;
    return { ok: false, diagnostics: diagnosticsOf(thrown), sandbox, skipped: [], changes: [], outcomes: [] };
  }
  return change(fleet, "apply", { ...options, only: saved.only, replace: saved.replace, yes: true }, saved);
}

/** Removes all that the fleet made, or the clusters of `only`, in reverse order. A project and its APIs stay. */
export function destroy(fleet: Fleet, options: WriteOptions = {}): Promise<ApplyResult> {
  return change(fleet, "destroy", options);
}

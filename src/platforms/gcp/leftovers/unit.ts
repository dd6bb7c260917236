import type { Diagnostic } from "../../../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../../../diagnostics/failure.ts";
import type { Change } from "../../../engine/change.ts";
import { runStep } from "../../../engine/step.ts";
import type { Goal, Outcome, Pass, UnitPlan } from "../../../engine/unit.ts";
import { addressOf } from "../../../tofu/resource.ts";
import type { GcpRun } from "../run.ts";
import type { RootUnit } from "../unit.ts";
import { findGkeLeftovers, type GkeLeftovers, storeTraces, warnOfKept } from "./gke.ts";
import { leftoverChanges, sweep } from "./sweep.ts";

/** Adds to a GKE cluster's removal what Kubernetes made for it, which would block that of its subnet and network. */
export function withLeftovers(run: GcpRun, inner: RootUnit): RootUnit {
  let swept: Change[] = [];

  async function plan(goal: Goal): Promise<UnitPlan> {
    const planned = await inner.plan(goal);
    const remains = await findGkeLeftovers(run, inner.root(), goal.absent);
    const kept = await warnOfKept(run, remains);
    swept = remains.flatMap((each) => leftoverChanges(inner.id, each));
    return {
      ...planned,
      changes: [...planned.changes, ...swept],
      diagnostics: [...planned.diagnostics, ...kept],
    };
  }

  /** Deletes the clusters alone, since one that runs makes again what is deleted, and then what they have left. */
  async function clear(pass: Pass, before: readonly GkeLeftovers[], changes: readonly Change[]): Promise<Outcome[]> {
    const names = before.map(({ trace }) => trace.cluster);
    pass.confirm(before.flatMap((each) => leftoverChanges(inner.id, each)));
    await storeTraces(
      run,
      names,
      before.map(({ trace }) => trace),
    );
    const failed = (await inner.destroy({ ...pass, changes })).filter(({ ok }) => !ok);
    const gone = names.filter((name) => !failed.some(({ cluster }) => cluster === name));
    const outcomes = (await findGkeLeftovers(run, inner.root(), gone)).map(async (remains): Promise<Outcome> => {
      const { cluster } = remains.trace;
      const step = { unit: inner.id, cluster, step: "deleting what Kubernetes left behind" };
      const diagnostics = await runStep(run, step, () => sweep(run, remains)).then(
        (): Diagnostic[] => [],
        diagnosticsOf,
      );
      return { cluster, ok: diagnostics.length === 0, diagnostics };
    });
    const stuck = [...failed, ...(await Promise.all(outcomes)).filter(({ ok }) => !ok)];
    await storeTraces(
      run,
      names.filter((name) => !stuck.some(({ cluster }) => cluster === name)),
      [],
    );
    return stuck;
  }

  async function destroy(pass: Pass): Promise<Outcome[]> {
    const changes = pass.changes.filter((change) => !swept.map(addressOf).includes(addressOf(change)));
    const remains = await findGkeLeftovers(run, inner.root(), pass.clusters);
    const needed = remains.some((each) => leftoverChanges(inner.id, each).length > 0);
    const first = needed ? changes.filter(({ type }) => type.startsWith("google_container_")) : [];
    const stuck = needed ? await clear(pass, remains, first) : [];
    const held = new Set(stuck.map(({ cluster }) => cluster));
    const rest = changes.filter(
      (change) => !first.includes(change) && (change.cluster ? !held.has(change.cluster) : held.size === 0),
    );
    const outcomes = [...stuck, ...(await inner.destroy({ ...pass, changes: rest }))];
    const silent = pass.clusters.filter((name) => !outcomes.some(({ cluster }) => cluster === name));
    return [...outcomes, ...silent.map((cluster) => ({ cluster, ok: true, diagnostics: [] }))];
  }

  return { ...inner, plan, destroy };
}

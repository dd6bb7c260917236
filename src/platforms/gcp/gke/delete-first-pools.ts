import type { Diagnostic } from "../../../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../../../diagnostics/failure.ts";
import type { Change } from "../../../engine/change.ts";
import type { Outcome } from "../../../engine/plan.ts";
import { runStep } from "../../../engine/step.ts";
import { addressOf } from "../../../tofu/resource.ts";
import { unlessGone } from "../api/operations.ts";
import { clusterType } from "../classes.ts";
import type { GcpRun } from "../run.ts";
import { firstPoolName, isThrowawayPool, type LivePool } from "./api.ts";
import { locationOf } from "./checks/demands.ts";
import { gkeClustersOf } from "./defaults.ts";
import { poolsWaitForFirstPool } from "./first-pool.ts";
import { operate, type Subject, subjectPath } from "./operate.ts";

async function deleteFirstPool(run: GcpRun, unit: string, subject: Subject): Promise<Diagnostic[]> {
  const { cluster } = subject;
  const path = subjectPath(run, subject);
  const deletion = (): Promise<void> =>
    operate(run, "delete", subject, async () => {
      const pool = await run.client.find<LivePool>("container", path);
      return pool && isThrowawayPool(pool) ? unlessGone(run, "DELETE", "container", path) : undefined;
    });
  try {
    await runStep(run, { unit, cluster, step: `deleting the empty first pool of ${cluster}` }, deletion);
    return [];
  } catch (thrown) {
    return diagnosticsOf(thrown).map((diagnostic) => ({ ...diagnostic, cluster }));
  }
}

/**
 * Makes the changes with `apply`, and deletes the first pool of each new cluster while its own pools are made. `apply`
 * calls `onMade` with the address of each resource that it has finished.
 */
export async function deletingFirstPools(
  run: GcpRun,
  due: readonly Change[],
  apply: (onMade: (address: string) => void) => Promise<Outcome[]>,
): Promise<Outcome[]> {
  const creations = due.filter(({ type, action }) => type === clusterType && ["create", "replace"].includes(action));
  const units = new Map(creations.map(({ name, unit }) => [name, unit]));
  const starters = new Map<string, () => Promise<Diagnostic[]>>();
  for (const { name, spec } of gkeClustersOf(run.fleet)) {
    const unit = units.get(name);
    if (unit === undefined || poolsWaitForFirstPool(spec)) continue;
    const subject = { location: locationOf(run.fleet, spec), cluster: name, pool: firstPoolName };
    starters.set(addressOf({ type: clusterType, name }), () => deleteFirstPool(run, unit, subject));
  }

  const deletions = new Map<string, Promise<Diagnostic[]> | undefined>();
  function start(address: string): Promise<Diagnostic[]> | undefined {
    if (!deletions.has(address)) deletions.set(address, starters.get(address)?.());
    return deletions.get(address);
  }
  // A cluster that OpenTofu lost sight of, and that a second attempt found, was never reported as made.
  async function afterDeletion(outcome: Outcome): Promise<Outcome> {
    if (!outcome.ok || outcome.cluster === undefined) return outcome;
    const problems = (await start(addressOf({ type: clusterType, name: outcome.cluster }))) ?? [];
    return { ...outcome, ok: problems.length === 0, diagnostics: [...outcome.diagnostics, ...problems] };
  }
  try {
    return await Promise.all((await apply(start)).map(afterDeletion));
  } finally {
    await Promise.all(deletions.values());
  }
}

import { isDeepStrictEqual } from "node:util";
import { type Diagnostic, hasErrors } from "../../../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../../../diagnostics/failure.ts";
import type { Change } from "../../../engine/change.ts";
import type { Goal, Outcome, Pass, Unit, UnitPlan } from "../../../engine/unit.ts";
import type { GcpRun } from "../run.ts";
import { gcpUnitId } from "../unit.ts";
import type { Blueprint } from "./blueprint.ts";
import {
  asRebuild,
  clusterChange,
  laterChanges,
  scaffoldingOf,
  withoutShrinkGuard,
  workerReplacement,
} from "./changes.ts";
import { openClusterRoot } from "./cluster-root.ts";
import type { OpenshiftCluster } from "./groups.ts";
import { catchUp, install } from "./install/install.ts";
import type { Job } from "./install/job.ts";
import { preflight } from "./install/preflight.ts";
import { checkQuotas } from "./install/quota.ts";
import { type Intent, intentOf } from "./intent.ts";
import { type Notes, readNotes, unitOf, writeNotes } from "./notes.ts";
import { stageTitles } from "./stages.ts";
import { planRemoval, type Removal, tearDown } from "./teardown.ts";

/** A cluster of the file, with what it is to be built from. */
export interface Declared {
  cluster: OpenshiftCluster;
  blueprint: Blueprint;
}

interface Planned extends Intent {
  cluster: OpenshiftCluster;
  /** What OpenTofu would change at the stage that the cluster is in. */
  pending: Change[];
  removal?: Removal;
}

function relaxed(changes: readonly Change[], { spec }: OpenshiftCluster): Change[] {
  return changes.map((change) => withoutShrinkGuard(change, Object.keys(spec.nodePools)));
}

function reasonToGoOn(recorded: Notes, { notes, replace, pending }: Planned): string | undefined {
  if (notes.stage !== "installed") return `the install goes on from: ${stageTitles[notes.stage]}`;
  if (notes.joining) return "its new workers have yet to join";
  if (notes.draining) return `an earlier run did not finish with ${notes.draining.join(", ")}`;
  const isAllThereIs = replace.length + pending.length === 0;
  return isAllThereIs && !isDeepStrictEqual(recorded.blueprint, notes.blueprint)
    ? "only its record changes"
    : undefined;
}

/** One cluster's install, and all that follows it. `declare` is left out for one that has left the file. */
export function openshiftUnit(run: GcpRun, name: string, declare: (() => Declared) | undefined): Unit {
  let planned: Planned | undefined;
  let removal: Removal | undefined;

  async function planNew(cluster: OpenshiftCluster, intent: Intent, recorded: Notes | undefined): Promise<UnitPlan> {
    // What a rebuild frees is still counted as in use.
    const quotas = intent.afresh ? [] : await checkQuotas(run, intent.notes.blueprint);
    // A plan is often made where the installer and the secrets are not, as for a pull request.
    const lacks = (await preflight(run, cluster)).map(
      (diagnostic): Diagnostic => (run.writable ? diagnostic : { ...diagnostic, severity: "warning" }),
    );
    const old = intent.afresh && recorded ? await planRemoval(run, recorded) : undefined;
    planned = { ...intent, cluster, pending: [], removal: old };
    const changes = asRebuild(old?.changes ?? [], laterChanges(run, intent.notes, []));
    return {
      changes: [clusterChange(name, old ? "replace" : "create", intent.afresh), ...changes],
      diagnostics: [...quotas, ...lacks],
    };
  }

  async function planPresent({ cluster, blueprint }: Declared, goal: Goal): Promise<UnitPlan> {
    const recorded = readNotes(run, name);
    const rebuild = goal.replace.flatMap((machine) =>
      machine.startsWith(`${name}/`) ? machine.slice(name.length + 1) : [],
    );
    const intent = await intentOf(run, cluster, recorded, blueprint, rebuild);
    const { notes, diagnostics } = intent;
    if (!recorded || !notes.assets) return planNew(cluster, intent, recorded);
    if (hasErrors(diagnostics)) return { changes: [], diagnostics };
    const pending = relaxed(await (await openClusterRoot(run, notes)).plan(), cluster);
    planned = { ...intent, cluster, pending };
    const reason = reasonToGoOn(recorded, planned);
    const changes = [
      ...(reason ? [clusterChange(name, "update", reason)] : []),
      ...pending,
      ...laterChanges(run, notes, pending),
      ...intent.replace.map((worker) => workerReplacement(notes.blueprint, worker)),
    ];
    return { changes, diagnostics };
  }

  async function plan(goal: Goal): Promise<UnitPlan> {
    const recorded = goal.absent.includes(name) ? readNotes(run, name) : undefined;
    if (recorded) {
      removal = await planRemoval(run, recorded);
      return { changes: [clusterChange(name, "delete"), ...removal.changes], diagnostics: removal.diagnostics };
    }
    if (!declare || !goal.present.includes(name)) return { changes: [], diagnostics: [] };
    const declared = declare();
    const { changes, diagnostics } = await planPresent(declared, goal);
    const machines = declared.blueprint.workers.map((worker) => `${name}/${worker.name}`);
    return { changes, machines, diagnostics: diagnostics.map((diagnostic) => ({ cluster: name, ...diagnostic })) };
  }

  async function apply({ confirm }: Pass): Promise<void> {
    if (!planned) return;
    const { cluster, notes, pending, replace } = planned;
    const isScaffolding = scaffoldingOf(run, notes);
    const job: Job = {
      ...cluster,
      run,
      replace,
      // Whoever approved bootstrap approved its end.
      confirm: (changes) =>
        confirm(
          relaxed(
            changes.filter((change) => !(change.action === "delete" && isScaffolding(change))),
            cluster,
          ),
        ),
    };
    if (planned.removal) await tearDown(run, planned.removal, confirm);
    await writeNotes(run, name, notes);
    const isUnfinished = notes.joining || notes.draining || pending.length + replace.length > 0;
    if (notes.assets && (isUnfinished || notes.stage === "installed")) await catchUp(job);
    await install(job, notes);
  }

  const outcomeOf = (work: Promise<void> | undefined): Promise<Outcome[]> =>
    Promise.resolve(work).then(
      () => [{ cluster: name, ok: true, diagnostics: [] }],
      (thrown: unknown) => [{ cluster: name, ok: false, diagnostics: diagnosticsOf(thrown) }],
    );

  return {
    id: unitOf(name),
    clusters: [name],
    needs: () => [gcpUnitId],
    makesReady: true,
    plan,
    apply: (pass) => outcomeOf(apply(pass)),
    destroy: ({ confirm }) => outcomeOf(removal && tearDown(run, removal, confirm)),
  };
}

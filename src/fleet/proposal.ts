import { type Diagnostic, error, hasErrors, warning } from "../diagnostics/diagnostic.ts";
import { diagnosticsOf, KeelyardError } from "../diagnostics/failure.ts";
import type { Change } from "../engine/change.ts";
import type { Goal, Unit, UnitPlan } from "../engine/unit.ts";
import { compareNames, hintAmong, listNames } from "../spec/names.ts";
import { choicesOf, layOut } from "./checks.ts";
import { protectionUnit } from "./protection.ts";
import type { Session } from "./session.ts";
import { survey } from "./survey.ts";
import { wavesOf } from "./waves.ts";

export interface Request {
  destroying: boolean;
  /** `--only` was given. */
  narrowed: boolean;
  replace: readonly string[];
}

/** What a run would do. */
export interface Proposal {
  goal: Goal;
  units: Unit[];
  changes: Change[];
  /** The clusters that have been ready, by wave. Left out without a rollout. */
  waves: string[][] | undefined;
  /** Digests of what the units read outside the fleet file. */
  inputs: Record<string, string>;
}

function goalOf({ run, selected }: Session, { destroying, narrowed, replace }: Request): Goal {
  const stays = (name: string): boolean => !destroying && run.fleet.clusters.has(name);
  return {
    present: selected.filter(stays),
    absent: selected.filter((name) => !stays(name)),
    shared: narrowed ? "keep" : destroying ? "remove" : "converge",
    replace,
  };
}

async function planUnit(unit: Unit, goal: Goal): Promise<UnitPlan> {
  const own = new Set(unit.clusters);
  const [present, absent] = [goal.present, goal.absent].map((names) => names.filter((name) => own.has(name)));
  try {
    return await unit.plan({ ...goal, present: present ?? [], absent: absent ?? [] });
  } catch (thrown) {
    return { changes: [], diagnostics: diagnosticsOf(thrown) };
  }
}

/** Where a whole platform fails, as with a wrong password, each cluster's units fail of the same cause. */
function withoutEchoes(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const general = new Set(diagnostics.flatMap(({ cluster, message }) => (cluster === undefined ? message : [])));
  return diagnostics.filter(({ cluster, message }) => cluster === undefined || !general.has(message));
}

function checkSelection(changes: readonly Change[], selected: ReadonlySet<string>): Diagnostic[] {
  const outside = changes.filter(({ cluster, action }) => (cluster ? !selected.has(cluster) : action !== "create"));
  if (outside.length === 0) return [];
  return [
    error("outside-selection", "the clusters of --only need changes to what they share with others", {
      notes: outside.slice(0, 10).map(({ action, type, name }) => `${action} ${type} ${name}`),
      hint: "run without --only",
    }),
  ];
}

function checkReplace(plans: readonly UnitPlan[], { replace }: Goal): Diagnostic[] {
  const known = plans.flatMap((plan) => plan.machines ?? []);
  if (plans.some((plan) => hasErrors(plan.diagnostics))) return [];
  // Each machine also goes by CLUSTER/NAME, and several units may know it.
  const plain = [...new Set(known)].filter((name) => !name.includes("/"));
  return replace
    .filter((name) => !known.includes(name))
    .map((name) =>
      error("machine-unknown", `--replace names ${name}, which is no machine of these clusters`, {
        hint: known.length > 0 ? hintAmong(name, plain) : "it is for the platforms proxmox and hosts",
      }),
    );
}

function checkShared(changes: readonly Change[], waves: Proposal["waves"]): Diagnostic[] {
  const altered = changes.filter(({ cluster, action }) => !cluster && ["update", "replace"].includes(action));
  if (altered.length === 0 || !waves) return [];
  const message = `the change to ${listNames(altered.map(({ name }) => name))} is shared, and reaches every wave at once`;
  return [warning("shared-change", message, { hint: "it is made with the first wave; review it with that in mind" })];
}

/** Plans every unit. Throws if anything stands in the way. */
export async function propose(session: Session, request: Request): Promise<Proposal> {
  const { run, keeper } = session;
  // A fleet that no longer passes its checks can still be destroyed.
  if (request.destroying) keeper.amend({ choices: choicesOf(keeper.chosen, layOut(run.fleet, keeper.chosen)) });
  else await survey(session);
  const goal = goalOf(session, request);
  const runtimes = [...(await session.runtimes()).values()];
  const units = [...(await Promise.all(runtimes.map((runtime) => runtime.units()))).flat(), protectionUnit(run)];
  const plans = await Promise.all(units.map((unit) => planUnit(unit, goal)));
  run.signal.throwIfAborted();
  if (request.destroying) keeper.amend({ choices: keeper.chosen });

  const changes = plans.flatMap((plan) => plan.changes).sort((a, b) => compareNames(a.cluster ?? "", b.cluster ?? ""));
  const running = wavesOf(run.fleet)?.map((wave) => wave.filter((name) => run.record.clusters[name]?.wasReady));
  const waves = request.destroying || !running?.some((wave) => wave.length > 0) ? undefined : running;
  const diagnostics = [
    ...withoutEchoes(plans.flatMap((plan) => plan.diagnostics)),
    ...(request.narrowed ? checkSelection(changes, new Set(session.selected)) : []),
    ...checkReplace(plans, goal),
    ...checkShared(changes, waves),
  ];
  if (hasErrors(diagnostics)) throw new KeelyardError(diagnostics);
  session.report(diagnostics);
  return { goal, units, changes, waves, inputs: Object.assign({}, ...plans.map((plan) => plan.inputs)) };
}

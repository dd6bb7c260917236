import { interrupted, KeelyardError } from "../diagnostics/failure.ts";
import type { Change } from "../engine/change.ts";
import type { Run } from "../engine/run.ts";
import type { Outcome, Pass } from "../engine/unit.ts";
import type { Arguments } from "./arguments.ts";
import { assertStillOurs, claimNames } from "./claims.ts";
import { blockOf, type Provider } from "./configuration.ts";
import type { Inventory, Sighting } from "./inventory.ts";
import { type Entry, entryOf, readLedger, writeLedger } from "./ledger.ts";
import { type PlanFile, type PlannedChange, plannedChanges } from "./plan-file.ts";
import { describeProblem } from "./problems.ts";
import { outcomesOf, trackProgress } from "./progress.ts";
import { closeLedger, orphansOf, type Recovery, recoverState, withImports } from "./recovery.ts";
import { addressOf, type Resource } from "./resource.ts";
import { rootState } from "./root-state.ts";
import { instancesOf } from "./state-file.ts";

export interface RootDefinition {
  /** Names its state. */
  id: string;
  /** The `unit` of its changes and events. @default id */
  unit?: string;
  /** What should exist. With none, the plan deletes all that the root has made. */
  resources: readonly Resource[];
  /** Secret values for `variable()`. */
  variables?: Record<string, string>;
  provider: Provider;
  inventory: Inventory;
}

/** An OpenTofu root with its state. */
export interface Root {
  /** What should exist, by address. */
  declared: ReadonlyMap<string, Entry>;
  /** What has been made or begun, by address. */
  recorded: ReadonlyMap<string, Entry>;
  /** Recovers from an earlier run, and throws if a name is taken. `targets` narrows it to these and what they need. */
  plan(targets?: readonly string[]): Promise<Change[]>;
  /** Makes these changes of the last plan, and whichever approved ones they need. */
  apply(changes: readonly Change[], confirm: Pass["confirm"]): Promise<Outcome[]>;
  /** Has the next `apply` plan again. */
  discardPlan(): void;
  /** Each resource's attributes in state, by address. They may hold secrets. */
  values(): Promise<Map<string, Arguments>>;
  /** Takes existing resources into state. */
  adopt(imports: readonly Sighting[]): Promise<void>;
}

/** Nearly all of the time goes to waiting on the cloud. */
const parallelism = "-parallelism=256";

export async function openRoot(run: Run, definition: RootDefinition): Promise<Root> {
  const { id, unit = id, resources, variables = {}, provider, inventory } = definition;
  const declared = new Map(resources.map((resource) => [addressOf(resource), entryOf(resource)]));
  const ledger = await readLedger(run.store, id);
  const inputs = Object.entries(variables).map(([name, value]) => [`TF_VAR_${name}`, value]);
  const state = rootState(run, id, { ...provider.env, ...Object.fromEntries(inputs) });
  const recovery: Recovery = { run, provider, inventory, ledger };
  const known = new Map([...ledger.entries, ...declared]);
  const configuration = {
    provider: provider.arguments,
    blocks: resources.map(blockOf),
    variables: Object.keys(variables),
  };
  /** What the saved plan file would do, until it is applied. */
  let saved: PlannedChange[] | undefined;
  let recovered = false;

  function entryFor({ address, type, label }: PlannedChange): Entry {
    // Whatever the ledger has lost is guarded under its own name.
    return (
      known.get(address) ?? { address, type, name: label, guard: label, known: {}, dependencies: [], standalone: {} }
    );
  }

  function changesOf(planned: readonly PlannedChange[]): Change[] {
    return planned.flatMap((change): Change[] => {
      const { type, name, cluster, guard, pool, abandoned } = entryFor(change);
      const { action, fields, reason, drift } = change;
      if (abandoned && action === "delete") return [];
      // Repeating a failed creation destroys nothing of value, but a cluster that has been ready is never taken for one.
      const repeats = change.tainted && !(guard === cluster && run.record.clusters[cluster ?? ""]?.wasReady);
      const destroys = action === "delete" || (action === "replace" && !repeats);
      return [{ unit, cluster, type, name, action, fields, reason, drift, ...(destroys && { guard, pool }) }];
    });
  }

  async function runPlan(targets: readonly string[] | undefined): Promise<PlannedChange[]> {
    const workspace = await state.workspace();
    await workspace.configure(configuration, known.size);
    let changed = false;
    const args = [parallelism, "-out=plan", ...(targets ?? []).map((address) => `-target=${address}`)];
    const { errors } = await workspace.stream("plan", args, ({ type }) => {
      changed ||= type === "planned_change";
    });
    run.signal.throwIfAborted();
    if (errors.length > 0) throw new KeelyardError(errors.map((problem) => describeProblem(problem, known)));
    saved = changed ? plannedChanges(JSON.parse(await workspace.output(["show", "-json", "plan"])) as PlanFile) : [];
    return saved;
  }

  async function adopt(imports: readonly Sighting[]): Promise<void> {
    await recover();
    if (imports.length === 0) return;
    const adopted = await withImports(await state.read(), imports, recovery);
    for (const { entry, found } of imports) {
      ledger.entries.set(entry.address, entry);
      ledger.pending.add(entry.address);
      if (found.owner === "unmarked") ledger.adopted.add(entry.address);
    }
    if (run.writable) await writeLedger(run.store, id, ledger);
    await state.write(adopted);
    for (const { entry } of imports) ledger.pending.delete(entry.address);
    if (run.writable) await writeLedger(run.store, id, ledger);
  }

  async function recover(): Promise<void> {
    if (recovered) return;
    recovered = true;
    const stateIsGone = ledger.entries.size > 0 && !(await run.store.readTofuState(id))?.length;
    if (ledger.pending.size === 0 && !stateIsGone && (await orphansOf(recovery)).length === 0) return;
    run.emit({ kind: "note", message: "looking for what an earlier run left unfinished" });
    const stored = await state.read();
    const mended = await recoverState(stored, recovery);
    if (mended) await state.write(mended);
    if (!run.writable) return;
    closeLedger(ledger, mended ?? stored);
    await writeLedger(run.store, id, ledger);
  }

  async function plan(targets?: readonly string[]): Promise<Change[]> {
    if (targets?.length === 0 || known.size === 0) return [];
    await recover();
    const planned = await runPlan(targets);
    const altered = planned.filter(({ action }) => action !== "create").map(({ address }) => address);
    await assertStillOurs(altered, recovery);
    const ours = await claimNames(planned.filter(({ action }) => action === "create").map(entryFor), recovery);
    if (ours.length === 0) return changesOf(planned);
    await adopt(ours);
    return changesOf(await runPlan(targets));
  }

  async function apply(changes: readonly Change[], confirm: Pass["confirm"]): Promise<Outcome[]> {
    const wanted = new Set(changes.map(addressOf));
    const asSaved = saved && changesOf(saved).map(addressOf);
    const reusable = asSaved?.length === wanted.size && asSaved.every((address) => wanted.has(address));
    const planned = reusable && saved ? saved : wanted.size > 0 ? await runPlan([...wanted]) : [];
    confirm(changesOf(planned));
    const clusters = [...new Set(changes.map((change) => change.cluster))];
    if (planned.length === 0) return clusters.map((cluster) => ({ cluster, ok: true, diagnostics: [] }));
    saved = undefined;
    for (const change of planned) {
      ledger.entries.set(change.address, entryFor(change));
      ledger.pending.add(change.address);
    }
    await writeLedger(run.store, id, ledger);
    recovered = false;
    const { finished, begun, onMessage } = trackProgress(run, unit, planned, known);
    const { errors } = await (await state.workspace()).stream("apply", [parallelism, "plan"], onMessage);
    const diagnostics = errors.map((problem) => describeProblem(problem, known));
    // After an error about no resource, or an interrupt, what looked finished may be neither finished nor saved.
    if (run.signal.aborted) finished.clear();
    if (errors.every((problem) => problem.address)) {
      for (const { address, action } of planned.filter((change) => finished.has(change.address))) {
        ledger.pending.delete(address);
        if (action === "delete") ledger.entries.delete(address);
        if (action !== "update") ledger.adopted.delete(address);
      }
      await writeLedger(run.store, id, ledger);
    }
    const problems = run.signal.aborted ? [...begun].map((cluster) => ({ ...interrupted(), cluster })) : diagnostics;
    const outcomes = outcomesOf(planned.map(entryFor), finished, problems);
    const reported = new Set(outcomes.map((outcome) => outcome.cluster));
    const untouched = clusters.filter((cluster) => !reported.has(cluster));
    return [...outcomes, ...untouched.map((cluster) => ({ cluster, ok: true, diagnostics: [] }))];
  }

  async function values(): Promise<Map<string, Arguments>> {
    const instances = instancesOf(await state.read());
    return new Map([...instances].map(([address, { attributes }]) => [address, attributes]));
  }

  function discardPlan(): void {
    saved = undefined;
  }

  return { declared, discardPlan, recorded: ledger.entries, plan, apply, values, adopt };
}

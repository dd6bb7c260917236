import { partition } from "../base/collections.ts";
import { interrupted } from "../diagnostics/failure.ts";
import { type Change, destroys } from "../engine/change.ts";
import type { Confirm, Outcome } from "../engine/plan.ts";
import type { Run } from "../engine/run.ts";
import type { Arguments } from "./arguments.ts";
import { assertStillOurs, claimNames } from "./claims.ts";
import type { Sighting } from "./inventory.ts";
import {
  beginChange,
  type Entry,
  endChange,
  entryOf,
  type Ledger,
  readLedger,
  withAncestors,
  writeLedger,
} from "./ledger.ts";
import { PlanCache, planCacheFile } from "./plan-cache.ts";
import type { PlannedChange } from "./plan-file.ts";
import { describeProblem, withServiceReason } from "./problems.ts";
import { outcomesOf, trackProgress } from "./progress.ts";
import type { Provider } from "./provider.ts";
import { closeLedger, orphansOf, type Recovery, recoverState, withImports } from "./recovery.ts";
import { addressOf, nameOfLabel, type Resource } from "./resource.ts";
import { RootState } from "./root-state.ts";
import { parallelism, runPlan } from "./run-plan.ts";
import { type Instance, instancesOf, withInstances } from "./state-file.ts";
import type { Workspace } from "./workspace.ts";

export interface RootDefinition {
  /** Names its state. */
  id: string;
  /** The `unit` of its changes and events. */
  unit: string;
  /** Set where the whole root belongs to one cluster. */
  cluster?: string;
  /** What should exist. With none, the plan deletes all that the root has made. */
  resources: readonly Resource[];
  /** Secret values for `variable()`. */
  variables?: Record<string, string>;
  provider: Provider;
  /** Plan only what may have changed since a plan found it clean. Not for a root with `variables`. @default false */
  cachesPlans?: boolean;
  /** Each round is planned by itself, so a cached plan then takes one new resource for all that are like it. @default false */
  isAppliedInRounds?: boolean;
  /** Runs each apply, for a caller that has to keep some from running side by side. */
  inTurn?<Result>(changes: readonly Change[], apply: () => Promise<Result>): Promise<Result>;
}

export interface ApplyOptions {
  /** Added to the configuration for this one apply. One at the address of a declared resource takes its place. */
  interim?: readonly Resource[];
  /** Called as soon as the change of the resource at this address has been made. */
  onMade?(address: string): void;
}

/** A plan file, which OpenTofu can apply as long as nothing else has happened in its workspace. */
interface PlanFile {
  workspace: Workspace;
  changes: PlannedChange[];
}

function byAddress(resources: readonly Resource[]): Map<string, Entry> {
  return new Map(resources.map((resource) => [addressOf(resource), entryOf(resource)]));
}

/** An OpenTofu root with its state. Before the run is approved it reads, and repairs only a copy of the state. */
export class Root {
  /** What should exist, by address. */
  readonly declared: ReadonlyMap<string, Entry>;
  readonly #run: Run;
  readonly #definition: RootDefinition;
  readonly #ledger: Ledger;
  readonly #state: RootState;
  readonly #recovery: Recovery;
  /** Undefined once the state has needed a repair, since nothing is then taken on trust. */
  #cache: PlanCache | undefined;
  #planFile: PlanFile | undefined;
  #isRecovered = false;
  /** The ledger and the state have changed in memory, before the run was approved. */
  #hasRepairs = false;

  private constructor(run: Run, definition: RootDefinition, ledger: Ledger) {
    const { id, resources, variables = {}, provider, isAppliedInRounds = false } = definition;
    const inputs = Object.entries(variables).map(([name, value]) => [`TF_VAR_${name}`, value]);
    this.declared = byAddress(resources);
    this.#run = run;
    this.#definition = definition;
    this.#ledger = ledger;
    this.#state = new RootState(run, id, async () => ({ ...(await provider.env()), ...Object.fromEntries(inputs) }));
    this.#recovery = { run, provider, ledger };
    if (definition.cachesPlans) {
      this.#cache = new PlanCache(run, { id, provider, resources, declared: this.declared, isAppliedInRounds });
    }
  }

  static async open(run: Run, definition: RootDefinition): Promise<Root> {
    const root = new Root(run, definition, await readLedger(run.store, definition.id));
    await root.#rebuildLostLedger();
    // A resource that was still in use has outlived its cluster.
    for (const entry of root.recorded.values()) {
      const { cluster = "" } = entry;
      if (!run.fleet.clusters.has(cluster) && !Object.hasOwn(run.record.clusters, cluster)) delete entry.cluster;
    }
    return root;
  }

  /** What has been made or begun, by address. */
  get recorded(): ReadonlyMap<string, Entry> {
    return this.#ledger.entries;
  }

  /** Recovers from an earlier run, and throws if a name is taken. `targets` narrows it to these and what they need. */
  async plan(targets?: readonly string[]): Promise<Change[]> {
    const known = this.#known();
    if (targets?.length === 0 || known.size === 0) return [];
    await this.recover();
    const planned = await (this.#cache?.plan(targets, (some) => this.#runPlan(some)) ?? this.#runPlan(targets));
    const [creations, others] = partition(planned, ({ action }) => action === "create");
    await assertStillOurs(
      others.map(({ address }) => address),
      this.#recovery,
    );
    const ours = await claimNames(
      creations.flatMap(({ address }) => known.get(address) ?? []),
      this.#recovery,
    );
    if (ours.length === 0) return this.#changesOf(planned, known);
    await this.adopt(ours);
    return this.#changesOf(await this.#runPlan(targets), known);
  }

  /** Brings the state in line with what an apply that failed or was killed has left. */
  async recover(): Promise<void> {
    if (this.#isRecovered) return;
    this.#isRecovered = true;
    const stateIsGone = this.recorded.size > 0 && !(await this.#run.store.readTofuState(this.#definition.id))?.length;
    if (this.#ledger.pending.size === 0 && !stateIsGone && (await orphansOf(this.#recovery)).length === 0) return;
    this.#cache = undefined;
    this.#run.emit({ kind: "note", message: "looking for what an earlier run left unfinished" });
    const stored = await this.#state.read();
    const repaired = await recoverState(stored, this.#recovery);
    if (repaired) await this.#state.write(repaired);
    closeLedger(this.#ledger, repaired ?? stored);
    await this.#storeLedger();
  }

  /** Stores what planning repaired. Every write does this first, so only a run with nothing to change has to call it. */
  async storeRepairs(): Promise<void> {
    if (!this.#hasRepairs) return;
    this.#hasRepairs = false;
    // The state goes first: until the ledger follows, a later run repairs the same again.
    await this.#state.workspace();
    await this.#storeLedger();
  }

  /** Shares what planning found clean. Call it after approval. */
  async storeCache(): Promise<void> {
    await this.#cache?.store();
  }

  /** Makes these changes, and the approved ones that they need. */
  async apply(
    due: readonly Change[],
    confirm: Confirm,
    { interim = [], onMade }: ApplyOptions = {},
  ): Promise<Outcome[]> {
    if (due.length === 0) return [];
    const { inTurn = (_changes, apply) => apply() } = this.#definition;
    await this.storeRepairs();
    return inTurn(due, async () => {
      const known = new Map([...this.#known(), ...byAddress(interim)]);
      const targets = new Set(due.map(addressOf));
      const planned = (await this.#reusablePlan(targets, interim)) ?? (await this.#runPlan([...targets], interim));
      const changes = this.#changesOf(planned, known);
      // The platform may have classed a due change more finely than its type allows.
      const harmless = new Set(due.filter((change) => change.harmless).map(addressOf));
      confirm(changes.map((change) => (harmless.has(addressOf(change)) ? { ...change, harmless: true } : change)));
      const early = changes.find((change) => change.action === "delete" && !targets.has(addressOf(change)));
      if (early) throw new Error(`OpenTofu would delete ${early.type} ${early.name} before its turn`);
      return this.#runApply(due, planned, known, onMade);
    });
  }

  /** Has the next `apply` plan again. */
  discardPlan(): void {
    this.#planFile = undefined;
  }

  /** Each resource's attributes in state, by address. They may hold secrets. */
  async values(): Promise<Map<string, Arguments>> {
    const instances = instancesOf(await this.#state.read());
    return new Map([...instances].map(([address, { attributes }]) => [address, attributes]));
  }

  /** Takes existing resources into state. */
  async adopt(imports: readonly Sighting[]): Promise<void> {
    await this.recover();
    if (imports.length === 0) return;
    const { entries, pending, creating, adopted } = this.#ledger;
    const state = await withImports(await this.#state.read(), imports, this.#recovery);
    for (const { entry, found } of imports) {
      entries.set(entry.address, entry);
      pending.add(entry.address);
      creating.delete(entry.address);
      if (found.owner === "unmarked") adopted.add(entry.address);
    }
    await this.#storeLedger();
    await this.#state.write(state);
    for (const { entry } of imports) pending.delete(entry.address);
    await this.#storeLedger();
  }

  /** Takes resources out of state, and leaves them in the world. */
  async release(addresses: readonly string[]): Promise<void> {
    if (addresses.length === 0) return;
    await this.storeRepairs();
    this.discardPlan();
    const state = await this.#state.read();
    const instances = instancesOf(state);
    for (const address of addresses) instances.delete(address);
    await this.#state.write(withInstances(state, instances));
    for (const address of addresses) endChange(this.#ledger, address, "delete");
    await this.#storeLedger();
  }

  #known(): Map<string, Entry> {
    return new Map([...this.recorded, ...this.declared]);
  }

  async #storeLedger(): Promise<void> {
    const { store } = this.#run;
    const { id } = this.#definition;
    if (!store.writable) {
      this.#hasRepairs = true;
      return;
    }
    if (this.recorded.size === 0) await store.removeFile(planCacheFile(id));
    await writeLedger(store, id, this.#ledger);
  }

  /** An entry for a resource that is in state, and neither in the ledger nor in the file. */
  #describe(address: string, { attributes = {}, dependencies = [] }: Partial<Instance> = {}): Entry {
    const { cluster, provider } = this.#definition;
    const [type = "", label = ""] = address.split(".");
    const name = nameOfLabel(label);
    return {
      address,
      type,
      name,
      cluster,
      known: {},
      dependencies,
      standalone: {},
      ...provider.describe(type, name, attributes),
    };
  }

  async #rebuildLostLedger(): Promise<void> {
    if (this.recorded.size > 0 || !(await this.#run.store.readTofuState(this.#definition.id))?.length) return;
    this.#cache = undefined;
    for (const [address, instance] of instancesOf(await this.#state.read())) {
      const described = this.#describe(address, instance);
      const declared = this.declared.get(address);
      this.#ledger.entries.set(address, declared ? { ...declared, known: described.known } : described);
      // Only a look at the cloud tells whether a creation that OpenTofu lost sight of has failed.
      if (instance.status === "tainted") this.#ledger.pending.add(address);
    }
    if (this.recorded.size > 0) await this.#storeLedger();
  }

  #changesOf(planned: readonly PlannedChange[], known: ReadonlyMap<string, Entry>): Change[] {
    const { unit, provider } = this.#definition;
    return planned.flatMap(({ address, action, fields, reason, drift, tainted }): Change[] => {
      const entry = known.get(address) ?? this.#describe(address);
      const { cluster, type, name } = entry;
      if (entry.abandoned && action === "delete") return [];
      const change = { unit, cluster, type, name, action, fields, reason, drift };
      if (!destroys(change)) return [change];
      // A cluster that has been ready is never taken for a failed creation, whatever the state says.
      const hasWorked = entry.guard === cluster && this.#run.record.clusters[cluster ?? ""]?.wasReady;
      return [{ ...change, ...provider.classify(entry), neverWorked: tainted && !hasWorked }];
    });
  }

  /** The changes of the last plan, if they are exactly these and its file can still be applied. */
  async #reusablePlan(
    targets: ReadonlySet<string>,
    interim: readonly Resource[],
  ): Promise<PlannedChange[] | undefined> {
    const file = this.#planFile;
    if (interim.length > 0 || file?.workspace !== (await this.#state.workspace())) return undefined;
    const isSame = file.changes.length === targets.size && file.changes.every(({ address }) => targets.has(address));
    return isSame ? file.changes : undefined;
  }

  /** A run without the lock applies nothing. A state that can't be read is left to OpenTofu, which says what is wrong. */
  #workspaceFor(scope: ReadonlySet<string> | undefined): Promise<Workspace> {
    const whole = (): Promise<Workspace> => this.#state.workspace();
    return scope && !this.#run.holdsLock ? this.#state.workspaceOfPart(scope).catch(whole) : whole();
  }

  async #runPlan(targets: readonly string[] | undefined, interim: readonly Resource[] = []): Promise<PlannedChange[]> {
    const { provider, resources, variables = {} } = this.#definition;
    const known = new Map([...this.#known(), ...byAddress(interim)]);
    const workspace = await this.#workspaceFor(targets && withAncestors(targets, known));
    this.discardPlan();
    const changes = await runPlan(this.#run, workspace, {
      provider,
      resources: [...resources, ...interim],
      variables: Object.keys(variables),
      known,
      targets,
    });
    if (interim.length === 0) this.#planFile = { workspace, changes };
    return changes;
  }

  async #runApply(
    due: readonly Change[],
    planned: readonly PlannedChange[],
    known: ReadonlyMap<string, Entry>,
    onMade: ApplyOptions["onMade"],
  ): Promise<Outcome[]> {
    if (planned.length === 0) return outcomesOf(due, [], { finished: new Set(), started: new Set() }, []);
    const run = this.#run;
    const ledger = this.#ledger;
    const { unit, provider } = this.#definition;
    const entryAt = (address: string): Entry => known.get(address) ?? this.#describe(address);
    this.discardPlan();
    for (const { address, action } of planned) beginChange(ledger, entryAt(address), action);
    await this.#storeLedger();
    this.#isRecovered = false;

    const { finished, started, begun, onMessage } = trackProgress(run, unit, provider, planned, known);
    const workspace = await this.#state.workspace();
    const { errors } = await workspace.stream("apply", [parallelism, "plan"], (message) => {
      onMessage(message);
      const address = message.hook?.resource.addr ?? "";
      if (message.type === "apply_complete" && finished.has(address)) onMade?.(address);
    });

    // After an interrupt, or an error about no resource, what looked finished may be neither finished nor saved.
    if (run.signal.aborted || errors.some((problem) => !problem.address)) finished.clear();
    for (const { address, action } of planned) if (finished.has(address)) endChange(ledger, address, action);
    if (finished.size > 0) await this.#storeLedger();
    const explained = await Promise.all(errors.map((problem) => withServiceReason(problem, known, provider)));
    const problems = run.signal.aborted
      ? [...begun].map((cluster) => ({ ...interrupted(), cluster }))
      : explained.map((problem) => describeProblem(problem, known, provider));
    const entries = planned.map(({ address }) => entryAt(address));
    return outcomesOf(due, entries, { finished, started }, problems);
  }
}

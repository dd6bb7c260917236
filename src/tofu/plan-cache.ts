// What OpenTofu plans for a resource follows from its block, its state, its live data and those of all that it depends
// on. A resource's key is a digest of these, so a key that once planned no change never plans one.

import { mkdir, readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { z } from "zod";
import manifest from "../../package.json" with { type: "json" };
import { writeAtomically } from "../base/atomic-write.ts";
import { digestOfData } from "../base/digest.ts";
import { parseJson } from "../base/json.ts";
import type { Run } from "../engine/run.ts";
import { blockOf } from "./configuration.ts";
import { type Entry, withAncestors } from "./ledger.ts";
import { lookAlikesAmong, withCreations } from "./look-alikes.ts";
import type { PlannedChange } from "./plan-file.ts";
import type { Provider } from "./provider.ts";
import { addressOf, type Resource } from "./resource.ts";
import { readStoredState } from "./root-state.ts";
import { instancesOf } from "./state-file.ts";

/** The root that a cache is for. */
export interface CachedRoot {
  id: string;
  provider: Provider;
  resources: readonly Resource[];
  declared: ReadonlyMap<string, Entry>;
  /** See `RootDefinition`. */
  isAppliedInRounds: boolean;
}

/** A resource has no key if anything about it, or about what it depends on, is in doubt. */
type Keys = Map<string, string | undefined>;

/** Runs OpenTofu's plan: of everything, or of these addresses and what they depend on. */
type Planner = (targets: readonly string[] | undefined) => Promise<PlannedChange[]>;

const storedKeys = z.object({ version: z.literal(1), keys: z.array(z.string()) });

export function planCacheFile(root: string): string {
  return `plan-caches/${root}.json`;
}

/** A cache that can't be read is an empty one. */
function keysIn(content: Buffer | undefined): string[] {
  return storedKeys.safeParse(parseJson(content ?? "")).data?.keys ?? [];
}

/** Remembers the keys of the resources that planned no change, and plans only the others. */
export class PlanCache {
  readonly #run: Run;
  readonly #root: CachedRoot;
  readonly #name: string;
  #inStore: string[] = [];
  #clean: string[] = [];

  constructor(run: Run, root: CachedRoot) {
    this.#run = run;
    this.#root = root;
    this.#name = planCacheFile(root.id);
  }

  /** Gives what `planner(targets)` would. */
  async plan(targets: readonly string[] | undefined, planner: Planner): Promise<PlannedChange[]> {
    // A state that can't be read is left to OpenTofu, which says what is wrong with it.
    const [keys, clean] = await Promise.all([this.#readKeys().catch(() => undefined), this.#readClean()]);
    if (!keys) return planner(targets);
    const isClean = (address: string): boolean => clean.has(keys.get(address) ?? "");
    const scope = targets ? [...withAncestors(targets, this.#root.declared)] : [...keys.keys()];
    const lookAlikes = await this.#newLookAlikes(scope);
    const doubtful = scope.filter((address) => !isClean(address) && !lookAlikes.has(address));
    // OpenTofu is slow with many targets.
    const isFull = this.#run.refresh === "full" || doubtful.length > scope.length / 2;
    if (!isFull && doubtful.length === 0) {
      this.#clean = [...keys.keys()].filter(isClean).flatMap((address) => keys.get(address) ?? []);
      return [];
    }
    const changes = isFull ? await planner(targets) : withCreations(await planner(doubtful), lookAlikes);

    // What changed while OpenTofu ran may have been judged as it is now, and not as its key has it.
    const looked = new Set(isFull ? scope : doubtful);
    const changed = new Set(changes.map(({ address }) => address));
    const isNewlyClean = (address: string): boolean => looked.has(address) && !changed.has(address);
    const isWorthReading = [...keys].some(([address, key]) => key && !isClean(address) && isNewlyClean(address));
    const keysAfter = isWorthReading ? await this.#readKeys() : keys;
    this.#clean = [...keys].flatMap(([address, key]) => {
      const isSettled = isClean(address) || (isNewlyClean(address) && keysAfter.get(address) === key);
      return key && isSettled && !changed.has(address) ? key : [];
    });
    if (this.#clean.length > 0) await this.#writeLocally();
    return changes;
  }

  /** Shares the cache through the state, for machines that keep nothing between runs. Call it after approval. */
  async store(): Promise<void> {
    if (this.#clean.length === 0 || String(this.#clean) === String(this.#inStore)) return;
    await this.#run.store.writeFile(this.#name, this.#content());
  }

  /** What is not in state can only be created, and OpenTofu would do no more than validate it once again. */
  async #newLookAlikes(scope: readonly string[]): Promise<Set<string>> {
    const { id, resources, isAppliedInRounds } = this.#root;
    if (!isAppliedInRounds) return new Set();
    const instances = instancesOf(await readStoredState(this.#run, id));
    const unbuilt = new Set(scope.filter((address) => !instances.has(address)));
    return lookAlikesAmong(resources.filter((resource) => unbuilt.has(addressOf(resource))));
  }

  #content(): string {
    return JSON.stringify({ version: 1, keys: this.#clean });
  }

  async #writeLocally(): Promise<void> {
    const path = join(this.#run.workDir, this.#name);
    // Without the cache, the next plan is only slower.
    await mkdir(dirname(path), { recursive: true, mode: 0o700 })
      .then(() => writeAtomically(path, this.#content(), 0o600))
      .catch(() => undefined);
  }

  async #readClean(): Promise<Set<string>> {
    const local = await readFile(join(this.#run.workDir, this.#name)).catch(() => undefined);
    this.#inStore = keysIn(await this.#run.store.readFile(this.#name).catch(() => undefined));
    return new Set([...keysIn(local), ...this.#inStore]);
  }

  /** Has an entry for each resource that is declared or in state. */
  async #readKeys(): Promise<Keys> {
    const { provider, resources, declared } = this.#root;
    const tool = await this.#run.tools.tofu();
    const instances = instancesOf(await readStoredState(this.#run, this.#root.id));
    const made = [...declared.values()].filter(({ address }) => instances.has(address));
    const live = await provider.liveDigests(made);
    const programs = digestOfData([manifest.version, tool.version, tool.providerVersion, provider.arguments]);
    const blocks = new Map(resources.map((resource) => [addressOf(resource), blockOf(resource).json]));
    const keys: Keys = new Map();
    function keyOf(address: string): string | undefined {
      if (keys.has(address)) return keys.get(address);
      keys.set(address, undefined);
      const instance = instances.get(address);
      const inputs = [live.get(address), ...(declared.get(address)?.dependencies.map(keyOf) ?? [])];
      if (!instance || instance.status === "tainted" || inputs.includes(undefined)) return undefined;
      keys.set(address, digestOfData([programs, address, blocks.get(address), instance, inputs]).slice(0, 32));
      return keys.get(address);
    }
    for (const address of [...declared.keys(), ...instances.keys()]) keyOf(address);
    return keys;
  }
}

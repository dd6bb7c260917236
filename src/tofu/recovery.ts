import { isDeepStrictEqual } from "node:util";
import type { Run } from "../engine/run.ts";
import type { Arguments } from "./arguments.ts";
import { readForImport } from "./import.ts";
import type { Inventory, Sighting } from "./inventory.ts";
import { ancestorsOf, type Entry, type Ledger } from "./ledger.ts";
import type { Provider } from "./provider.ts";
import { type Instance, instancesOf, type StateFile, withInstances } from "./state-file.ts";

export interface Recovery {
  run: Run;
  provider: Provider;
  ledger: Ledger;
}

export async function lookFor(inventory: Inventory, entries: readonly Entry[]): Promise<Sighting[]> {
  const results = await Promise.all(entries.map(async (entry) => ({ entry, found: await inventory.find(entry) })));
  return results.filter((result): result is Sighting => result.found !== undefined);
}

/** The addresses that have to leave state before OpenTofu can plan. */
export async function orphansOf({ provider, ledger }: Recovery): Promise<string[]> {
  const entries = [...ledger.entries.values()];
  const orphaned = await Promise.all(entries.map((entry) => provider.inventory.isOrphan(entry)));
  return entries.filter((_, index) => orphaned[index]).map(({ address }) => address);
}

/** An import waits for a running operation. A command without the lock must not: that may be another's apply. */
export function isImportable({ found }: Sighting, { run }: Recovery): boolean {
  return run.holdsLock || !found.busy;
}

/** Whether a resource that is missing from state may be taken back into it. */
export function isReclaimable({ entry, found }: Sighting, { run, ledger }: Recovery): boolean {
  // Without a record this may be a second copy of the fleet, lock file and all.
  if (found.owner === "ours") return run.record.serial > 0;
  const begun = isDeepStrictEqual(ledger.entries.get(entry.address)?.known, entry.known);
  if (found.owner === "unmarked") return begun && ledger.adopted.has(entry.address);
  return begun && (found.owner === "unmarkable" || found.owner === "shared");
}

/** Puts resources that exist into state, in place of whatever it had at their addresses. */
export async function withImports(
  state: StateFile,
  imports: readonly Sighting[],
  recovery: Recovery,
): Promise<StateFile> {
  const read = await readForImport(recovery.run, recovery.provider, imports);
  const instances = instancesOf(state);
  const entries = new Map([...recovery.ledger.entries, ...imports.map(({ entry }) => [entry.address, entry] as const)]);
  for (const { entry, found } of imports) {
    const instance = read.get(entry.address);
    if (!instance) continue;
    instances.set(entry.address, {
      ...instance,
      attributes: {
        ...recovery.provider.inventory.complete(instance.attributes, entry.standalone as Arguments),
        ...found.unfinished,
      },
      dependencies: [...ancestorsOf(entry, entries)],
    });
  }
  return withInstances(state, instances);
}

/** After a kill in a replacement, state may still hold the old resource, which was somewhere else. */
function describes(instance: Instance | undefined, { known }: Entry): boolean {
  const same = (key: string): boolean =>
    !known[key] || !instance?.attributes[key] || instance.attributes[key] === known[key];
  return instance !== undefined && ["project", "location", "region", "zone"].every(same);
}

/** Once state is right again, only a broken resource is left to watch: it may yet heal before it is replaced. */
export function closeLedger({ entries, pending, creating }: Ledger, state: StateFile): void {
  const instances = instancesOf(state);
  for (const address of entries.keys()) {
    if (!instances.has(address)) entries.delete(address);
    if (instances.get(address)?.status === "tainted") continue;
    pending.delete(address);
    creating.delete(address);
  }
}

/**
 * Repairs the state after an apply that did not end well. It waits for what is still running, takes back what was made and
 * not saved, and marks for replacement only what is really broken: OpenTofu taints whatever it lost sight of.
 */
export async function recoverState(state: StateFile, recovery: Recovery): Promise<StateFile | undefined> {
  const { ledger } = recovery;
  const { inventory } = recovery.provider;
  const saved = instancesOf(state);
  const doubtful = [...ledger.entries.values()].filter(
    ({ address }) => ledger.pending.has(address) || !saved.has(address) || saved.get(address)?.status === "tainted",
  );
  if (recovery.run.holdsLock) await inventory.waitIdle(doubtful);
  const ours = (await lookFor(inventory, doubtful)).filter((sighting) => isReclaimable(sighting, recovery));
  const isSaved = (entry: Entry): boolean => describes(saved.get(entry.address), entry);
  const lost = ours.filter((sighting) => !isSaved(sighting.entry) && isImportable(sighting, recovery));
  const repaired = await withImports(structuredClone(state), lost, recovery);
  const instances = instancesOf(repaired);
  for (const address of await orphansOf(recovery)) instances.delete(address);
  for (const { entry, found } of ours) {
    const instance = instances.get(entry.address);
    if (!instance) continue;
    const neverFinished =
      (!isSaved(entry) && ledger.creating.has(entry.address)) ||
      instance.status === "tainted" ||
      !!instance.attributes.operation;
    if (found.broken && neverFinished) instance.status = "tainted";
    else delete instance.status;
    // The provider would wait for this operation again at each refresh, and fail if it failed.
    if (instance.attributes.operation) instance.attributes.operation = null;
    Object.assign(instance.attributes, found.unfinished);
  }
  return isDeepStrictEqual(instances, saved) ? undefined : withInstances(repaired, instances);
}

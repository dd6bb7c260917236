import { z } from "zod";
import { isMap, parseJson } from "../base/json.ts";
import type { Path } from "../diagnostics/diagnostic.ts";
import type { Action } from "../engine/change.ts";
import { damaged, refuseNewer } from "../state/problems.ts";
import type { StateStore } from "../state/store.ts";
import { argumentsOf, dependenciesOf, knownArguments, toJson } from "./arguments.ts";
import { escapeTemplate } from "./expression.ts";
import { addressOf, type Resource } from "./resource.ts";

/** All that is needed to name, guard, find and import a resource, also after it has left the fleet file. */
export interface Entry {
  address: string;
  type: string;
  name: string;
  cluster?: string;
  guard?: string;
  pool?: boolean;
  abandoned?: boolean;
  at?: Path;
  known: Record<string, string>;
  dependencies: string[];
  /** Its arguments with no reference to another resource. */
  standalone: unknown;
}

/** What a root has made or begun to make. It is written before each apply. */
export interface Ledger {
  entries: Map<string, Entry>;
  /** Addresses whose change was begun and is not known to have ended well. */
  pending: Set<string>;
  /** Those of them whose creation was begun. */
  creating: Set<string>;
  /** Addresses of what was taken over and can't bear the mark. */
  adopted: Set<string>;
}

const version = 1;

export function entryOf(resource: Resource): Entry {
  const { type, name, cluster, guard, pool, abandoned, at } = resource;
  return {
    address: addressOf(resource),
    type,
    name,
    cluster,
    guard,
    pool,
    abandoned,
    at,
    known: knownArguments(resource),
    dependencies: dependenciesOf(resource),
    // `timestamp()` is unknown during a plan, so it passes any validation.
    standalone: toJson(argumentsOf(resource), ({ known }) =>
      known === undefined ? "${timestamp()}" : escapeTemplate(known),
    ),
  };
}

export function ledgerFile(root: string): string {
  return `ledgers/${root}.json`;
}

const storedSchema = z.object({
  version: z.literal(version),
  entries: z.array(z.custom<Entry>((entry) => isMap(entry) && typeof entry.address === "string")),
  pending: z.array(z.string()),
  creating: z.array(z.string()).optional(),
  adopted: z.array(z.string()).optional(),
});

export async function readLedger(store: StateStore, root: string): Promise<Ledger> {
  const content = await store.readFile(ledgerFile(root));
  if (!content) return { entries: new Map(), pending: new Set(), creating: new Set(), adopted: new Set() };
  const what = `${ledgerFile(root)} in ${store.place}`;
  const json = parseJson(content);
  refuseNewer(what, json, version);
  const stored = storedSchema.safeParse(json).data;
  if (!stored) throw damaged(what, "it is not a ledger");
  return {
    entries: new Map(stored.entries.map((entry) => [entry.address, entry])),
    pending: new Set(stored.pending),
    creating: new Set(stored.creating ?? stored.pending),
    adopted: new Set(stored.adopted),
  };
}

export async function writeLedger(
  store: StateStore,
  root: string,
  { entries, pending, creating, adopted }: Ledger,
): Promise<void> {
  if (entries.size === 0) return store.removeFile(ledgerFile(root));
  return store.writeFile(
    ledgerFile(root),
    JSON.stringify({
      version,
      entries: [...entries.values()],
      pending: [...pending],
      creating: [...creating].filter((address) => pending.has(address)),
      adopted: [...adopted],
    }),
  );
}

/** Everything that an entry depends on, at any depth. */
export function ancestorsOf(entry: Entry, entries: ReadonlyMap<string, Entry>): Set<string> {
  return withAncestors(entry.dependencies, entries);
}

/** These addresses, and everything that they depend on. */
export function withAncestors(addresses: readonly string[], entries: ReadonlyMap<string, Entry>): Set<string> {
  const found = new Set(addresses);
  for (const address of found) for (const further of entries.get(address)?.dependencies ?? []) found.add(further);
  return found;
}

export function beginChange(ledger: Ledger, entry: Entry, action: Action): void {
  ledger.entries.set(entry.address, entry);
  ledger.pending.add(entry.address);
  if (action === "create" || action === "replace") ledger.creating.add(entry.address);
}

export function endChange(ledger: Ledger, address: string, action: Action): void {
  ledger.pending.delete(address);
  ledger.creating.delete(address);
  if (action !== "update") ledger.adopted.delete(address);
  if (action === "delete") ledger.entries.delete(address);
}

import { groupBy } from "../base/collections.ts";
import type { ApprovalUse, FleetRecord } from "../state/record.ts";
import { type Change, guardNameOf, matchChanges } from "./change.ts";

/** The fleet file's `removed` and `replaced`. */
export interface FileApprovals extends Record<ApprovalUse["list"], readonly string[]> {
  /** The pools and other parts of clusters that the file declares. `removed` may not name them. */
  declaredParts?: readonly string[];
}

/** `removed` approves deletions. `replaced` approves any loss to what stays, such as a pool's data disk. */
function listFor({ action, guard = "" }: Change, { declaredParts = [] }: FileApprovals): ApprovalUse["list"] {
  return action === "delete" && !declaredParts.includes(guard) ? "removed" : "replaced";
}

export function goesBy(name: string): (change: Change) => boolean {
  return (change) => guardNameOf(change) === name;
}

/** Gives the lookup of the entry that approves a change, among those that are not spent. */
export function approvingEntries(
  lists: FileApprovals,
  uses: readonly ApprovalUse[] = [],
): (change: Change) => ApprovalUse | undefined {
  const matchers = new Map([...lists.removed, ...lists.replaced].map((entry) => [entry, matchChanges([entry])]));
  return (change) => {
    const name = guardNameOf(change);
    if (name === undefined) return undefined;
    const list = listFor(change, lists);
    const isSpent = (entry: string): boolean =>
      uses.some((use) => use.spent && use.list === list && use.entry === entry && [name, "*"].includes(use.name));
    const entry = lists[list].find((each) => matchers.get(each)?.(change) && !isSpent(each));
    return entry === undefined ? undefined : { list, entry, name, spent: false };
  };
}

function store(record: FleetRecord, uses: readonly ApprovalUse[]): void {
  const distinct = groupBy(uses, (use) => JSON.stringify(use)).map(([use]) => use);
  record.approvals = distinct.length > 0 ? distinct : undefined;
}

/**
 * Records the entries that this run uses, so that a later run can spend them if this one is killed. An entry that has
 * left the file is forgotten, and counts again when it comes back.
 */
export function beginApprovals(record: FleetRecord, lists: FileApprovals, changes: readonly Change[]): void {
  const earlier = (record.approvals ?? []).filter(({ list, entry }) => lists[list].includes(entry));
  const entryFor = approvingEntries(lists, earlier);
  store(record, [...earlier, ...changes.flatMap((change) => entryFor(change) ?? [])]);
}

export function spendApprovals(record: FleetRecord, hasFinished: (name: string) => boolean): void {
  store(
    record,
    (record.approvals ?? []).map((use) => ({ ...use, spent: use.spent || hasFinished(use.name) })),
  );
}

/** After a whole run that went well, a pattern that was used is spent for every name that it matches. */
export function spendWholly(record: FleetRecord): void {
  store(
    record,
    (record.approvals ?? []).map((use) => ({ ...use, name: "*", spent: true })),
  );
}

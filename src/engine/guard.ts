import { groupsByKey, partition } from "../base/collections.ts";
import { type Diagnostic, error } from "../diagnostics/diagnostic.ts";
import { listNames, matchNames, namesArgument } from "../spec/names.ts";
import type { ApprovalUse } from "../state/record.ts";
import { type Change, destroys, guardNameOf, matchChanges } from "./change.ts";
import { approvingEntries, type FileApprovals } from "./file-approvals.ts";

export interface GuardRules {
  /** What `--allow-delete` and the prompt gave. */
  allowed: readonly string[];
  /** The fleet file's lists, and the record of their use. */
  fileApprovals: FileApprovals;
  uses?: readonly ApprovalUse[];
  protectedClusters: ReadonlySet<string>;
}

export interface GuardVerdict {
  /** What no name can allow. */
  refusals: Diagnostic[];
  /** The names that are still needed, as few as will do. */
  mustName: string[];
}

function protection(cluster: string, refused: readonly [Change, ...Change[]]): Diagnostic {
  const change = refused.find(({ guard }) => guard === cluster) ?? refused[0];
  const forced = change.fields?.filter((field) => field.forcesReplacement).map((field) => field.path) ?? [];
  return error("protected", `${cluster} is protected, and this run would ${change.action} ${guardNameOf(change)}`, {
    cluster,
    at: ["clusters", cluster, "protect"],
    notes: forced.length > 0 ? [`forced by ${forced.join(", ")}`] : undefined,
    hint: "nothing was changed; if you mean it, declare the cluster with `protect: false` and apply that first",
  });
}

/** Drops what goes only because its whole cluster is deleted or replaced. The verdict on the cluster covers it. */
function withoutParts(guarded: readonly Change[]): Change[] {
  const isWhole = (change: Change): boolean =>
    destroys(change) && !change.pool && guardNameOf(change) === change.cluster;
  const wholes = new Map(guarded.filter(isWhole).map((whole) => [whole.cluster, whole]));
  return guarded.filter((change) => {
    const whole = wholes.get(change.cluster);
    if (whole === undefined || isWhole(change)) return true;
    // A cluster that is replaced would keep what other units made for it, such as its address.
    return whole.action === "replace" && change.unit !== whole.unit;
  });
}

/** A protected cluster may lose a pool, and may repeat a failed creation. */
function breaksProtection(change: Change): boolean {
  const repeatsCreation = change.neverWorked && change.action === "replace";
  return destroys(change) && !change.pool && !repeatsCreation;
}

function isExactName(pattern: string): boolean {
  return !/[*?[]/.test(pattern);
}

/** Gives the test of whether a change has been named, on the command line or in the file. */
function namedBy({ allowed, fileApprovals, uses }: GuardRules): (change: Change) => boolean {
  const allows = matchChanges(allowed);
  const entryFor = approvingEntries(fileApprovals, uses);
  return (change) => allows(change) || entryFor(change) !== undefined;
}

/** The same for a protected cluster, where neither a glob nor the cluster's name stands for one of its pools. */
function exactlyNamedBy(rules: GuardRules): (change: Change) => boolean {
  const isNamed = namedBy({
    ...rules,
    allowed: rules.allowed.filter(isExactName),
    fileApprovals: {
      ...rules.fileApprovals,
      removed: rules.fileApprovals.removed.filter(isExactName),
      replaced: rules.fileApprovals.replaced.filter(isExactName),
    },
  });
  return (change) => isNamed({ ...change, cluster: undefined });
}

/** Decides whether the changes of a plan may go ahead. */
export function checkGuard(changes: readonly Change[], rules: GuardRules): GuardVerdict {
  const isNamed = namedBy(rules);
  const isExactlyNamed = exactlyNamedBy(rules);
  const isProtected = ({ cluster }: Change): boolean => cluster !== undefined && rules.protectedClusters.has(cluster);

  const guarded = withoutParts(changes.filter((change) => guardNameOf(change) !== undefined));
  const [refused, possible] = partition(guarded, (change) => isProtected(change) && breaksProtection(change));
  const unnamed = possible.filter((change) => {
    if (change.neverWorked) return false;
    return isProtected(change) ? !isExactlyNamed(change) : !isNamed(change);
  });
  // A cluster's name stands for a part only if the same happens to both, since `replaced` approves no removal.
  const actions = new Map(unnamed.map((change) => [guardNameOf(change), change.action]));
  const isCovered = (change: Change): boolean =>
    !isProtected(change) &&
    guardNameOf(change) !== change.cluster &&
    actions.get(change.cluster ?? "") === change.action;
  return {
    refusals: [...groupsByKey(refused, ({ cluster }) => String(cluster))].map(([name, own]) => protection(name, own)),
    mustName: [...new Set(unnamed.flatMap((change) => (isCovered(change) ? [] : (guardNameOf(change) ?? []))))],
  };
}

function spentEntries(names: readonly string[], uses: readonly ApprovalUse[]): string[] {
  const notes = uses
    .filter(({ spent, entry }) => spent && names.some(matchNames([entry])))
    .map(({ list, entry }) => `${entry} under \`${list}\` has been used; it counts again after an apply without it`);
  return [...new Set(notes)];
}

export function notAllowed(
  names: readonly string[],
  changes: readonly Change[],
  uses: readonly ApprovalUse[] = [],
): Diagnostic {
  const onlyResets = changes.every((change) => !destroys(change) || !names.includes(guardNameOf(change) ?? ""));
  const what = onlyResets ? "take a safeguard away from" : "delete or replace";
  return error("delete-not-allowed", `this run would ${what} ${listNames(names, 5)}`, {
    notes: [
      "in the file, put under `removed` what has left it, and under `replaced` what it still declares",
      ...spentEntries(names, uses),
    ],
    hint: `nothing was changed; if you mean it, add --allow-delete ${namesArgument(names)}`,
  });
}

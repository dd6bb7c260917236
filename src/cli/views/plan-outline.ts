import { groupBy } from "../../base/collections.ts";
import { counted, figure } from "../../base/numbers.ts";
import { type Action, type Change, destroys } from "../../engine/change.ts";
import { compareNames, withoutName } from "../../spec/names.ts";

export interface Plan {
  changes: readonly Change[];
  waves?: readonly (readonly string[])[] | undefined;
  kept?: boolean;
}

/** Changes that differ only in the resource's name. */
export interface Line {
  change: Change;
  names: string[];
}

/** The shared resources, or the clusters whose changes are like those of the first. */
export interface Section {
  clusters: string[];
  lines: Line[];
}

function essence({ type, action, fields, reason, drift, guard }: Change): string {
  return JSON.stringify([type, action, fields, reason, drift, guard !== undefined]);
}

function linesOf(changes: readonly Change[]): Line[] {
  return groupBy(changes, (change) => change.type + withoutName(essence(change), change.name)).map((like) => ({
    change: like[0],
    names: like.map(({ name }) => name),
  }));
}

/** Folds like changes. Sections that delete or replace come last, next to the question. */
export function outlineOf(changes: readonly Change[]): Section[] {
  const shared = changes.filter(({ cluster }) => cluster === undefined);
  const byCluster = groupBy(
    changes.filter(({ cluster }) => cluster !== undefined),
    ({ cluster }) => cluster ?? "",
  ).sort(([a], [b]) => compareNames(a.cluster ?? "", b.cluster ?? ""));
  const likeness = (own: readonly Change[]): string =>
    own
      .map((change) => withoutName(`${change.name} ${essence(change)}`, change.cluster))
      .sort()
      .join("\n");
  const sections = groupBy(byCluster, likeness).map((like) => ({
    clusters: like.map(([{ cluster = "" }]) => cluster),
    lines: linesOf(like[0]),
  }));
  const harm = ({ lines }: Section): number => Number(lines.some(({ change }) => destroys(change) || change.guard));
  sections.sort((a, b) => harm(a) - harm(b));
  return shared.length > 0 ? [{ clusters: [], lines: linesOf(shared) }, ...sections] : sections;
}

export function titleOf({ clusters }: Section): string {
  const [first = "Shared"] = clusters;
  return clusters.length > 1 ? `${counted(clusters.length, "cluster")}, as ${first}` : first;
}

const actions: readonly Action[] = ["create", "update", "replace", "delete", "release"];

/** `3 to create, 1 to delete`, or with `done`, `3 created, 1 deleted`. */
export function totalsOf(changes: readonly Change[], done = false): string {
  return actions
    .map((action) => [changes.filter((change) => change.action === action).length, action] as const)
    .filter(([amount]) => amount > 0)
    .map(([amount, action]) => `${figure(amount)} ${done ? `${action}d` : `to ${action}`}`)
    .join(", ");
}

/** Whether the plan alters a shared resource. Waves can't delay that. */
export function altersShared({ changes }: Plan): boolean {
  return changes.some(({ cluster, action }) => cluster === undefined && (action === "update" || action === "replace"));
}

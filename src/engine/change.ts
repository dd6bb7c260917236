import { matchNames, splitNames } from "../spec/names.ts";
import type { Impact } from "./impact.ts";

/** `release` takes a resource out of the state, and leaves it in the world. */
export type Action = "create" | "update" | "replace" | "delete" | "release";

/** One line of a plan. It holds no secret. */
export interface Change {
  unit: string;
  /** Left out for a resource that clusters share. */
  cluster?: string;
  /** The provider's resource type where there is one. */
  type: string;
  /** With `cluster` and `type`, it identifies the change. */
  name: string;
  action: Action;
  /** What an update or a replacement alters. Values are left out where they may be secret. */
  fields?: FieldChange[];
  /** Why, where the fields do not say. */
  reason?: string;
  /** What it does to running workloads. Every change of `plan`, `apply` and `destroy` has one. */
  impact?: Impact;
  /** It undoes something that was changed behind Keelyard's back. */
  drift?: boolean;
  /**
   * The name that allows this change: `prod` for a cluster, `prod/spot` for a part of one, or a DNS zone's name.
   * An update has one only if it opens access or loses data.
   */
  guard?: string;
  /** The guarded part is a node pool, which a protected cluster may lose when it is named exactly. */
  pool?: boolean;
  /** @internal What goes holds no data, identity or address, so it needs no name. Anything else that goes does. */
  harmless?: boolean;
  /** @internal What goes is a resource whose creation failed. */
  neverWorked?: boolean;
}

export interface FieldChange {
  path: string;
  before?: unknown;
  after?: unknown;
  forcesReplacement?: boolean;
}

/** Whether the resource that exists now is gone after the change. */
export function destroys({ action }: Pick<Change, "action">): boolean {
  return action === "delete" || action === "replace";
}

/** Every guarded change also answers to this name, and one that nobody has classed has no other. */
function typedName({ type, name }: Change): string {
  return `${type}:${name}`;
}

/** Undefined if the change needs no name, whatever else the run does. */
export function guardNameOf(change: Change): string | undefined {
  if (change.action === "update") return change.guard;
  if (!destroys(change) || change.harmless) return undefined;
  return change.guard ?? typedName(change);
}

/** The change as people, saved plans and the JSON get it: it has a `guard` exactly if it needs a name. */
export function published(change: Change): Change {
  const { harmless: _, neverWorked, guard: __, pool, ...line } = change;
  const guard = neverWorked ? undefined : guardNameOf(change);
  if (guard === undefined) return line;
  return pool ? { ...line, guard, pool } : { ...line, guard };
}

export function clustersIn(changes: readonly Change[]): string[] {
  return [...new Set(changes.flatMap((change) => change.cluster ?? []))];
}

/**
 * Gives the test of whether any of these patterns names a change, or its cluster. A name such as `account:nodes` is
 * matched only by `*` and by a pattern with a colon, so that `a*`, written for clusters, does not reach it.
 */
export function matchChanges(patterns: readonly string[]): (change: Change) => boolean {
  const items = patterns.flatMap(splitNames);
  const matchesPlain = matchNames(items);
  const matchesTyped = matchNames(items.filter((item) => item === "*" || item.includes(":")));
  return (change) =>
    [guardNameOf(change), typedName(change), change.cluster].some(
      (name) => name !== undefined && (name.includes(":") ? matchesTyped(name) : matchesPlain(name)),
    );
}

/** Whether the dotted paths of two fields are the same, or one lies within the other. */
export function overlaps(one: string, other: string): boolean {
  return `${one}.`.startsWith(`${other}.`) || `${other}.`.startsWith(`${one}.`);
}

import { groupsByKey } from "../base/collections.ts";
import { keelyardError } from "../diagnostics/failure.ts";
import { type Action, type Change, type FieldChange, published } from "./change.ts";
import type { Confirm } from "./plan.ts";

/** What an approved action may turn out to be, once earlier steps have run. */
const covers: Record<Action, readonly Action[]> = {
  create: ["create", "update"],
  update: ["update"],
  replace: ["replace", "create", "update", "delete"],
  delete: ["delete"],
  release: ["release"],
};

function keyOf({ cluster, type, name }: Change): string {
  return JSON.stringify([cluster, type, name]);
}

function isCovered(change: Change, approved: Change): boolean {
  if (!covers[approved.action].includes(change.action)) return false;
  if (published(change).guard !== undefined && approved.guard === undefined) return false;
  const approvedFields = approved.fields;
  if (approved.action !== "update" || !approvedFields) return true;
  const isApproved = ({ path }: FieldChange): boolean =>
    approvedFields.some((field) => path === field.path || path.startsWith(`${field.path}.`));
  return (change.fields ?? []).every(isApproved);
}

function titleOf({ action, type, name, fields }: Change): string {
  return [action, type, name, fields?.map((field) => field.path).join(", ")].filter(Boolean).join(" ");
}

/** Gives the check that stops a run at any change outside the list that was published and approved. */
export function confirmAgainst(approved: readonly Change[]): Confirm {
  const byKey = groupsByKey(approved, keyOf);
  return (changes) => {
    const strays = changes.filter((change) => !byKey.get(keyOf(change))?.some((known) => isCovered(change, known)));
    if (strays.length === 0) return;
    throw keelyardError("not-approved", "there are now changes to make that were not in the approved plan", {
      notes: strays.slice(0, 10).map(titleOf),
      hint: "something changed after the plan was made; plan again and review it",
    });
  };
}

import { isDeepStrictEqual } from "node:util";
import { type Action, type FieldChange, overlaps } from "../engine/change.ts";
import { type Arguments, isObject } from "./arguments.ts";

interface Difference {
  actions: string[];
  before: Arguments | null;
  after: Arguments | null;
  after_unknown?: unknown;
  before_sensitive?: unknown;
  after_sensitive?: unknown;
  replace_paths?: (string | number)[][];
}

interface ResourceChange {
  address: string;
  action_reason?: string;
  change: Difference;
}

/** `tofu show -json` of a plan. It holds secrets in clear, so nothing leaves this file but by `plannedChanges`. */
export interface PlanFile {
  resource_changes?: ResourceChange[];
  resource_drift?: ResourceChange[];
  prior_state?: {
    values?: {
      root_module: { resources?: { address: string; schema_version: number; values: Arguments; tainted?: boolean }[] };
    };
  };
}

export interface PlannedChange {
  address: string;
  action: Action;
  fields?: FieldChange[];
  reason?: string;
  drift?: boolean;
  /** Its creation failed. */
  tainted: boolean;
}

/** Copies of other fields, kept by the provider for its own use. */
const echoes = new Set(["effective_labels", "terraform_labels", "label_fingerprint", "effective_taints"]);

/** They may carry start-up scripts and their secrets, and the provider does not mark them. */
const unshown = /(^|\.)(metadata|metadata_startup_script|content)\b/;

const reasons: Record<string, string> = {
  replace_because_tainted: "its creation failed",
  replace_by_triggers: "what it belongs to is replaced",
};

function child(value: unknown, key: string | number): unknown {
  if (value === true) return true;
  return typeof value === "object" && value !== null ? (value as Arguments)[key] : undefined;
}

function isEmpty(value: unknown): boolean {
  return !value || (typeof value === "object" && Object.values(value).every(isEmpty));
}

function holdsTrue(marks: unknown): boolean {
  return marks === true || (typeof marks === "object" && marks !== null && Object.values(marks).some(holdsTrue));
}

type Sides = [before: unknown, after: unknown, unknown: unknown, wasSecret: unknown, isSecret: unknown];

function differences(sides: Sides, path: string[]): FieldChange[] {
  const [before, after, unknown, wasSecret, isSecret] = sides;
  const name = path.join(".");
  if (unknown === true) return [{ path: name }];
  if (isDeepStrictEqual(before, after) || (isEmpty(before) && isEmpty(after))) return [];
  if (wasSecret === true || isSecret === true || unshown.test(name)) return [{ path: name }];
  const inside = (key: string | number): Sides => sides.map((side) => child(side, key)) as Sides;
  const isBlock = (side: unknown): boolean => Array.isArray(side) && side.length === 1 && isObject(side[0]);
  if ([before, after].every((side) => isBlock(side) || isEmpty(side))) return differences(inside(0), path);
  if ([before, after].every((side) => isObject(side) || side === null || side === undefined)) {
    const keys = new Set([before, after, unknown].flatMap((side) => (isObject(side) ? Object.keys(side) : [])));
    return [...keys].filter((key) => !echoes.has(key)).flatMap((key) => differences(inside(key), [...path, key]));
  }
  return holdsTrue([wasSecret, isSecret]) ? [{ path: name }] : [{ path: name, before, after }];
}

function fieldsOf({ before, after, after_unknown, before_sensitive, after_sensitive }: Difference): FieldChange[] {
  return differences([before, after, after_unknown, before_sensitive, after_sensitive], []);
}

/** A replacement resets every computed field, so only those that force it are worth showing. */
function forcingFields(change: Difference): FieldChange[] {
  const all = fieldsOf(change);
  const paths = (change.replace_paths ?? []).map((path) => path.filter((step) => typeof step === "string").join("."));
  return [...new Set(paths)]
    .flatMap((path) => {
      const changed = all.filter((field) => overlaps(field.path, path));
      return changed.length > 0 ? changed : [{ path }];
    })
    .map((field) => ({ ...field, forcesReplacement: true }));
}

function actionOf({ actions }: Difference): Action | undefined {
  if (actions.length === 2) return "replace";
  return (["create", "update", "delete"] as const).find((action) => action === actions[0]);
}

export function plannedChanges(plan: PlanFile): PlannedChange[] {
  const stored = plan.prior_state?.values?.root_module.resources ?? [];
  const failed = new Set(stored.filter(({ tainted }) => tainted).map(({ address }) => address));
  const drifted = new Map(plan.resource_drift?.map(({ address, change }) => [address, change]));
  return (plan.resource_changes ?? []).flatMap(({ address, change, action_reason }): PlannedChange[] => {
    const action = actionOf(change);
    if (!action) return [];
    const fields = action === "update" ? fieldsOf(change) : action === "replace" ? forcingFields(change) : undefined;
    const outside = drifted.get(address);
    const moved = outside?.after ? fieldsOf(outside) : [];
    const drift =
      (action === "create" && outside !== undefined) ||
      fields?.some((field) => moved.some((other) => overlaps(field.path, other.path)));
    const reason = reasons[action_reason ?? ""];
    const tainted = failed.has(address);
    return [{ address, action, fields, reason, tainted, drift: drift || undefined }];
  });
}

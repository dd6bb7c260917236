import { type KeelyardError, keelyardError } from "../diagnostics/failure.ts";
import type { FieldChange } from "../engine/change.ts";
import type { Run } from "../engine/run.ts";
import type { ClusterAccess } from "../kubernetes/access.ts";
import type { KubeObject } from "../kubernetes/object.ts";
import type { KubeObjects } from "../kubernetes/objects.ts";
import type { Addon } from "./addon.ts";

/** The label that holds the mark's id, on a release's record and on each object of a set. */
export const markLabel = "keelyard.dev/id";

/** A cluster that answers. */
export interface ClusterConnection {
  run: Run;
  cluster: string;
  access: ClusterAccess;
  objects: KubeObjects;
}

/** How an add-on on a cluster differs from the file. */
export interface Difference {
  action: "create" | "update";
  fields?: FieldChange[];
  reason?: string;
  /** The difference is drift, unless the file has changed too. */
  drift?: boolean;
}

/** Whether an object, or the Secret of a Helm release, bears this fleet's mark. */
export function isOurs({ run }: ClusterConnection, { metadata }: Pick<KubeObject, "metadata">): boolean {
  return metadata.labels?.[markLabel] === run.mark.id;
}

export function notOurs(addon: Addon, what: string): KeelyardError {
  const hint = `set \`takeOver: true\` on ${addon.name} to manage it from now on, or use another name`;
  return keelyardError("addon-not-ours", `${what} exists, and this fleet did not make it`, { hint });
}

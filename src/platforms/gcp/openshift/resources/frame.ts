import type { Path } from "../../../../diagnostics/diagnostic.ts";
import type { Mark } from "../../../../engine/run.ts";
import { markLabels } from "../../mark.ts";
import type { Blueprint } from "../blueprint.ts";
import type { Architecture } from "../machine-types.ts";
import type { Stage } from "../stages.ts";

export interface TagIds {
  /** `tagKeys/N` */
  key: string;
  /** `tagValues/N` */
  value: string;
}

/** What the builders of a cluster's root start from. They are pure functions of it. */
export interface Frame {
  blueprint: Blueprint;
  mark: Mark;
  stage: Stage;
  infraId: string;
  /** The installer's boot images. */
  images: Partial<Record<Architecture, string>>;
  /** The ids of `blueprint.tags`, in order. */
  tagIds: TagIds[];
  /** The address of the router's load balancer, once it has one. */
  ingressAddress?: string;
  /** The path of bootstrap.ign. */
  bootstrapFile: string;
}

export function placeOf({ blueprint }: Frame, ...path: Path): Path {
  return ["clusters", blueprint.name, ...path];
}

/** The cluster puts it on the machines and volumes that it makes, too. */
export function ownerLabelOf(infraId: string): string {
  return `kubernetes-io-cluster-${infraId}`;
}

export function labelsOf({ blueprint, mark, infraId }: Frame): Record<string, string> {
  return { ...blueprint.labels, ...markLabels(mark), [ownerLabelOf(infraId)]: "owned" };
}

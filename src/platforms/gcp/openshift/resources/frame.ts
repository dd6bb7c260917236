import type { Path } from "../../../../diagnostics/diagnostic.ts";
import type { Mark } from "../../../../engine/run.ts";
import { markLabels } from "../../mark.ts";
import type { Blueprint } from "../blueprint.ts";
import type { AssetFacts, Stage } from "../notes.ts";

/** What the builders of a cluster's root start from. They are pure functions of it. */
export interface Frame extends Pick<AssetFacts, "infraId" | "images" | "tagIds"> {
  blueprint: Blueprint;
  mark: Mark;
  stage: Stage;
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

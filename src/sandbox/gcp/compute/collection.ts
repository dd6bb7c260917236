import type { Scene } from "../../frame/emulator.ts";
import { defineTable } from "../../frame/world.ts";

export interface ComputeResource {
  name: string;
  selfLink: string;
  [field: string]: unknown;
}

/** Every Compute resource, by its path: `projects/P/regions/R/subnetworks/NAME`. */
export const computeResources = defineTable<ComputeResource>("gcp/compute");

/** The parts of a resource's path. */
export interface ParsedPath {
  project: string;
  region?: string;
  zone?: string;
  /** `projects/P/global`, `projects/P/regions/R` or `projects/P/zones/Z`. */
  scope: string;
  path: string;
}

/**
 * A Compute collection. Insert, get, list, aggregated list, patch, update, delete and setLabels come with it, as do
 * operations, name checks and fingerprints. A link to another resource, anywhere in a body, must resolve, is stored as a
 * full URL, and keeps that resource from being deleted.
 */
export interface Collection<T extends ComputeResource = ComputeResource> {
  /** As in the URL, such as `forwardingRules`. */
  name: string;
  /** Such as `compute#forwardingRule`. */
  kind: string;
  scopes: ("global" | "regions" | "zones")[];
  /** The top-level fields that a request may hold, beside `name` and `description`, separated by spaces. */
  fields: string;
  /** Server-side defaults, under what the request gave. */
  defaults?: Partial<T>;
  /** Checks and completes a resource before it is stored. `before` is set on an update. Throw a `googleError`. */
  prepare?(scene: Scene, resource: T, where: ParsedPath, before?: T): void;
  /** May refuse the deletion, or remove what goes with the resource. */
  release?(scene: Scene, resource: T, where: ParsedPath): void;
  /** Adds computed fields to a reply, and drops private ones. */
  present?(scene: Scene, resource: T, where: ParsedPath): object;
  /** `POST RESOURCE/VERB`: changes the resource in place, and is answered with an operation. */
  actions?: Record<string, (scene: Scene, resource: T, body: Record<string, unknown>, where: ParsedPath) => void>;
  /** `GET` or `POST RESOURCE/VERB` that changes nothing. */
  queries?: Record<string, (scene: Scene, resource: T, where: ParsedPath) => object>;
  /** What it counts for in its region's quotas, such as `{ CPUS: 4 }`. */
  usage?(resource: T): Record<string, number>;
}

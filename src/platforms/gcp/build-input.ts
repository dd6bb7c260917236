import type { Mark } from "../../engine/run.ts";
import type { Fleet } from "../../spec/fleet.ts";
import type { Entry } from "../../tofu/ledger.ts";
import type { LiveCluster } from "./gke/api.ts";
import type { Project } from "./project.ts";

export interface Selection {
  /** The clusters that this run makes or changes. */
  selected: readonly string[];
  /** The project has had a cluster with Workload Identity, which brings its identity pool into being. */
  hasIdentityPool: boolean;
}

/** What the builders of the environment's root start from. They are pure functions of it. */
export interface BuildInput {
  fleet: Fleet;
  mark: Mark;
  project: Project;
  region: string;
  /** What the root is about to be applied to. Left out where that is not known, as for an export. */
  selection?: Selection;
  /** The project's GKE clusters. With `applied`, they tell which settings must go back to their defaults. */
  live?: readonly LiveCluster[];
  /** See `LiveNetworks.routers`. */
  routers?: readonly string[];
  /** What earlier runs stored: the last applied file, and the entries of the root's ledger. */
  applied?: { fleet: Fleet | undefined; entries: ReadonlyMap<string, Entry> };
}

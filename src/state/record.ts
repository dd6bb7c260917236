import type { Choices } from "../addresses/choices.ts";
import type { FleetDocument } from "../spec/fleet.ts";

export const recordVersion = 1;

export interface ClusterRecord {
  platform: string;
  protect: boolean;
  /** Whether it has ever been ready. */
  wasReady: boolean;
  /** How the last run that touched it ended; `begun` while one is under way, or after a kill. */
  last: "begun" | "done" | "failed";
}

/** One use of an entry of the fleet file's `removed` or `replaced`. */
export interface ApprovalUse {
  list: "removed" | "replaced";
  entry: string;
  /** The guarded name that it allowed. `*` stands for all that it matches. */
  name: string;
  /** The deletion or replacement has finished, so the entry does not allow another. */
  spent: boolean;
}

/** What an environment was last applied from. It is written before a create, and holds secrets only as references. */
export interface FleetRecord {
  version: typeof recordVersion;
  fleet: string;
  environment?: string;
  /** The random part of the mark. */
  id: string;
  /** Counts the writes. */
  serial: number;
  /** The last applied file, still holding each cluster that has left it and is not yet destroyed. */
  document: FleetDocument;
  clusters: Record<string, ClusterRecord>;
  choices: Choices;
  /** Each unit's own state, by its id. Plain JSON. */
  units: Record<string, unknown>;
  /** Clusters that were changed in a wave and have not passed its health gate yet. */
  ungated?: string[];
  approvals?: ApprovalUse[];
  /** The names of the variables that `--var` gave the last apply. */
  givenVars?: string[];
}

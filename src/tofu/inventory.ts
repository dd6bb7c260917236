import type { Arguments } from "./arguments.ts";
import type { Entry } from "./ledger.ts";

/** A resource as the cloud has it. */
export interface Found {
  importId: string;
  /**
   * `ours` bears our mark, or its parent does. `namesake` bears our fleet's name with another id. `unmarkable` can't
   * bear a mark, so it is ours only if the ledger says that we began it; `shared` is one that may well be made twice.
   */
  owner: "ours" | "namesake" | "foreign" | "unmarked" | "unmarkable" | "shared";
  /** Who its mark names. */
  markedBy?: string;
  /** Its creation failed, and only a replacement fixes that. */
  broken?: boolean;
  /** What the service says is wrong with it. */
  problem?: string;
  /** An operation is running on it. */
  busy?: boolean;
  /** Attributes to put in state, so that the next plan finishes what was left undone. */
  unfinished?: Arguments;
}

export interface Sighting {
  entry: Entry;
  found: Found;
}

/** How a root looks at the cloud without OpenTofu. */
export interface Inventory {
  find(entry: Entry): Promise<Found | undefined>;
  /** Whether it went with its parent, in a way that fails the provider's refresh. */
  isOrphan(entry: Entry): Promise<boolean>;
  /** Waits until no operation is running on any of these. */
  waitIdle(entries: readonly Entry[]): Promise<void>;
  /** Adds to an import what the provider keeps in state and can't read back, as far as it is true of the resource. */
  complete(attributes: Arguments, wanted: Arguments): Arguments;
}

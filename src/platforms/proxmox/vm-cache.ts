import type { Choices } from "../../addresses/choices.ts";
import type { Run } from "../../engine/run.ts";
import { readInventory, type VmInventory } from "./live/inventory.ts";

/** What one command knows of the VMs. */
export class VmCache {
  readonly run: Run;
  /** The machines that `--replace` names and that have not been rebuilt yet. */
  readonly replacing = new Set<string>();
  /** The machines that cannot be signed in to until this run has given them the file's key or user. */
  readonly lockedOut = new Set<string>();
  /** What the lock file and the record had chosen, without this run's new choices. */
  chosen: Choices = {};
  #inventory: Promise<VmInventory> | undefined;

  constructor(run: Run) {
    this.run = run;
  }

  inventory(): Promise<VmInventory> {
    this.#inventory ??= readInventory(this.run);
    return this.#inventory;
  }

  /** Makes the next `inventory()` read the VMs again. */
  forget(): void {
    this.#inventory = undefined;
  }
}

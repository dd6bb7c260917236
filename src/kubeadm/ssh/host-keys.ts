import type { Run } from "../../engine/run.ts";
import { readState, updateState } from "../state.ts";

/** One cluster's host keys. A key that has been seen holds for the rest of the command, and only `save` pins it. */
export class HostKeys {
  readonly #run: Run;
  readonly #cluster: string;
  /** Undefined means that the next key which the machine shows is accepted. */
  readonly #seen = new Map<string, string | undefined>();

  constructor(run: Run, cluster: string) {
    this.#run = run;
    this.#cluster = cluster;
  }

  pinned(name: string): string | undefined {
    return readState(this.#run, this.#cluster)?.hostKeys[name];
  }

  expected(name: string): string | undefined {
    return this.#seen.has(name) ? this.#seen.get(name) : this.pinned(name);
  }

  see(name: string, fingerprint: string): void {
    const isNew = this.#seen.get(name) !== fingerprint;
    this.#seen.set(name, fingerprint);
    if (isNew && this.changed().includes(name)) {
      this.#run.emit({ kind: "note", cluster: this.#cluster, message: `${name} has a new host key: ${fingerprint}` });
    }
  }

  /** The names whose accepted key is not the pinned one. */
  changed(): string[] {
    return [...this.#seen.keys()].filter((name) => {
      const seen = this.#seen.get(name);
      const pinned = this.pinned(name);
      return seen !== undefined && pinned !== undefined && seen !== pinned;
    });
  }

  /** Accepts the next key that a machine shows, unless it has already shown one to this command. */
  acceptNext(name: string): void {
    if (!this.#seen.has(name)) this.#seen.set(name, undefined);
  }

  /** Pins the keys that have been seen. Call it only after approval. */
  async save(): Promise<void> {
    const fresh = [...this.#seen].filter(([name, key]) => key !== undefined && key !== this.pinned(name));
    if (fresh.length === 0) return;
    await updateState(this.#run, this.#cluster, (state) => Object.assign(state.hostKeys, Object.fromEntries(fresh)));
  }

  /** For a machine that cloud-init is about to treat as new. One that keeps its keys stays pinned. */
  async expectFirstBoot(name: string): Promise<void> {
    if (!readState(this.#run, this.#cluster)?.machines[name]?.keepsHostKey) await this.forget(name);
  }

  async forget(name: string): Promise<void> {
    this.#seen.delete(name);
    if (this.pinned(name)) await updateState(this.#run, this.#cluster, (state) => delete state.hostKeys[name]);
  }
}

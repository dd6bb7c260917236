import type { Run } from "../../engine/run.ts";
import { readState, updateState } from "../state.ts";

/** One cluster's pinned host keys. Those seen before anything may be stored hold for the rest of the command. */
export class HostKeys {
  readonly #run: Run;
  readonly #cluster: string;
  readonly #seen = new Map<string, string | undefined>();

  constructor(run: Run, cluster: string) {
    this.#run = run;
    this.#cluster = cluster;
  }

  expected(name: string): string | undefined {
    return this.#seen.has(name) ? this.#seen.get(name) : readState(this.#run, this.#cluster)?.hostKeys[name];
  }

  async pin(name: string, fingerprint: string): Promise<void> {
    this.#seen.set(name, fingerprint);
    const state = readState(this.#run, this.#cluster);
    if (this.#run.writable && state && !state.hostKeys[name]) await this.#store([name]);
  }

  /** Takes the next key that a machine shows, but leaves the stored one until `save`. */
  distrust(name: string): void {
    if (!this.#seen.has(name)) this.#seen.set(name, undefined);
  }

  async save(): Promise<void> {
    await this.#store([...this.#seen.keys()]);
  }

  async forget(name: string): Promise<void> {
    this.#seen.delete(name);
    if (readState(this.#run, this.#cluster)?.hostKeys[name]) {
      await updateState(this.#run, this.#cluster, (state) => delete state.hostKeys[name]);
    }
  }

  async #store(names: string[]): Promise<void> {
    await updateState(this.#run, this.#cluster, (state) => {
      for (const name of names) {
        const fingerprint = this.#seen.get(name);
        if (fingerprint) state.hostKeys[name] = fingerprint;
      }
    });
  }
}

import { isDeepStrictEqual } from "node:util";
import type { Run } from "../engine/run.ts";
import type { TofuBackend } from "../state/store.ts";
import type { Provider } from "./provider.ts";
import { instancesOf, parseState, type StateFile, withInstances } from "./state-file.ts";
import { throwawayBackend, writeThrowawayState } from "./throwaway.ts";
import { openWorkspace, type Workspace } from "./workspace.ts";

interface Opened {
  backend: TofuBackend;
  workspace: Workspace;
}

/** Reads a root's state without OpenTofu. */
export async function readStoredState(run: Run, id: string): Promise<StateFile> {
  const { version } = await run.tools.tofu();
  return parseState(String((await run.store.openTofuState(id)) ?? ""), version);
}

/** A root's state, and the workspace that runs against it. Until the run is approved, writes go to a copy. */
export class RootState {
  readonly #run: Run;
  readonly #id: string;
  readonly #env: Provider["env"];
  #opened: Opened | undefined;
  /** What was written to the copy, and is not stored yet. */
  #unsaved: StateFile | undefined;
  /** Whether `#opened` was made, or checked, for writing. */
  #isForWriting = false;

  constructor(run: Run, id: string, env: Provider["env"]) {
    this.#run = run;
    this.#id = id;
    this.#env = env;
  }

  /** Once the run is approved, this stores what was written to the copy. A plan file holds only in its own workspace. */
  async workspace(): Promise<Workspace> {
    const { store } = this.#run;
    if (this.#opened && this.#isForWriting === store.writable) return this.#opened.workspace;
    const workspace = await this.#open(await store.tofuBackend(this.#id));
    this.#isForWriting = store.writable;
    if (this.#unsaved) await this.write(this.#unsaved);
    return workspace;
  }

  /** A workspace whose state has only these resources. OpenTofu plans there in a time that the others do not add to. */
  async workspaceOfPart(addresses: ReadonlySet<string>): Promise<Workspace> {
    const state = this.#unsaved ?? (await readStoredState(this.#run, this.#id));
    const part = new Map([...instancesOf(state)].filter(([address]) => addresses.has(address)));
    const workspace = await openWorkspace(this.#run, throwawayBackend, this.#env);
    await writeThrowawayState(workspace, JSON.stringify(withInstances(state, part)));
    return workspace;
  }

  async read(): Promise<StateFile> {
    const { version } = await this.#run.tools.tofu();
    const workspace = await this.workspace();
    return parseState(await workspace.output(["state", "pull"]), version);
  }

  async write(state: StateFile): Promise<void> {
    const text = JSON.stringify(state);
    if (this.#run.store.writable) {
      this.#unsaved = undefined;
      const { output } = await this.workspace();
      await output(["state", "push", "-lock=false", "-force", "-"], text);
    } else {
      await writeThrowawayState(await this.#open(throwawayBackend), text);
      this.#unsaved = state;
    }
  }

  async #open(backend: TofuBackend): Promise<Workspace> {
    if (!this.#opened || !isDeepStrictEqual(this.#opened.backend, backend)) {
      this.#opened = { backend, workspace: await openWorkspace(this.#run, backend, this.#env) };
    }
    return this.#opened.workspace;
  }
}

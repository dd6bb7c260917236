import { writeFile } from "node:fs/promises";
import { join } from "node:path";
import { parseJson } from "../base/json.ts";
import type { Run } from "../engine/run.ts";
import { parseState, type StateFile } from "./state-file.ts";
import { openWorkspace, throwawayBackend, type Workspace } from "./workspace.ts";

/** A root's state, and the workspace that runs against it. */
export interface RootState {
  workspace(): Promise<Workspace>;
  read(): Promise<StateFile>;
  /** Without the lock, this changes only a copy, which later plans then run against. */
  write(state: StateFile): Promise<void>;
}

/** OpenTofu rewrites a local state file in place, so a kill or a full disk can leave half of one. */
function isTorn(content: Buffer): boolean {
  return parseJson(content) === undefined;
}

export function rootState(run: Run, id: string, env: Readonly<Record<string, string>>): RootState {
  let opened: Promise<Workspace> | undefined;
  let isCopy = false;

  async function open(): Promise<Workspace> {
    const stored = await run.store.readTofuState(id);
    const usable = stored !== undefined && !isTorn(stored);
    // The ledger rebuilds all that a torn state held.
    if (run.writable && stored && !usable) await run.store.removeTofuState(id);
    isCopy = !run.writable && !usable;
    return openWorkspace(run, isCopy ? throwawayBackend : await run.store.tofuBackend(id), env);
  }

  function workspace(): Promise<Workspace> {
    opened ??= open();
    return opened;
  }

  return {
    workspace,
    async read(): Promise<StateFile> {
      const { version } = await run.tools.tofu();
      return parseState(await (await workspace()).output(["state", "pull"]), version);
    },
    async write(state: StateFile): Promise<void> {
      await workspace();
      if (!run.writable && !isCopy) {
        isCopy = true;
        opened = openWorkspace(run, throwawayBackend, env);
      }
      const { dir, output } = await workspace();
      await writeFile(join(dir, isCopy ? "terraform.tfstate" : "mended.json"), JSON.stringify(state), { mode: 0o600 });
      if (!isCopy) await output(["state", "push", "-lock=false", "-force", "mended.json"]);
    },
  };
}

import { existsSync } from "node:fs";
import { appendFile, mkdir, open, readdir, readFile, rm } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { writeAtomically } from "../../base/atomic-write.ts";
import { digestOf } from "../../base/digest.ts";
import { parseJson } from "../../base/json.ts";
import { errnoOf } from "../../diagnostics/failure.ts";
import { type Backend, type Expected, rootOf, type Stored, tofuKey } from "../backend.ts";
import type { TofuBackend } from "../store.ts";

/** What a killed write leaves beside its file: `NAME.UUID.SUFFIX`. */
const draftName = /\.[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\.[a-z-]+$/;

/** OpenTofu's copy of the state as it was before its last change. */
const backupSuffix = ".backup";

export class LocalBackend implements Backend {
  readonly remote = false;
  readonly title: string;
  readonly #dir: string;

  constructor(dir: string) {
    this.title = dir;
    this.#dir = dir;
  }

  async read(key: string): Promise<Stored | undefined> {
    const path = join(this.#dir, key);
    const content = rootOf(key) ? (await intactTofuState(path))?.content : await readIfPresent(path);
    return content && { content, version: digestOf(content) };
  }

  async write(key: string, content: Buffer, expected?: Expected): Promise<string | undefined> {
    const path = join(this.#dir, key);
    await mkdir(dirname(path), { recursive: true, mode: 0o700 });
    if (!(await this.#onlyIf(key, expected, () => writeAtomically(path, content, 0o600)))) return undefined;
    const folder = await open(dirname(path));
    await folder.sync().finally(() => folder.close());
    // The backup may be encrypted with an earlier passphrase, or not at all.
    if (rootOf(key)) await rm(path + backupSuffix, { force: true });
    return digestOf(content);
  }

  async remove(key: string, expected?: string): Promise<void> {
    const path = join(this.#dir, key);
    if (rootOf(key)) await rm(path + backupSuffix, { force: true });
    await this.#onlyIf(key, expected, () => rm(path, { force: true }));
  }

  async list(folder: string): Promise<string[]> {
    const entries = await readdir(join(this.#dir, folder), { recursive: true, withFileTypes: true }).catch(ifAbsent);
    return (entries ?? [])
      .filter((entry) => entry.isFile() && !draftName.test(entry.name))
      .map((entry) => relative(this.#dir, join(entry.parentPath, entry.name)))
      .filter((key) => !key.endsWith(`.tfstate${backupSuffix}`));
  }

  async tofu(root: string, writable: boolean): Promise<TofuBackend> {
    const path = join(this.#dir, tofuKey(root));
    const intact = await intactTofuState(path);
    if (!writable) {
      // OpenTofu refuses half of a file, and takes a missing one for an empty state.
      const empty = existsSync(path) ? `${path}.absent` : path;
      return { config: { local: { path: intact?.path ?? empty } }, env: {} };
    }
    if (intact?.path !== path) await this.write(tofuKey(root), intact?.content ?? Buffer.alloc(0));
    // OpenTofu writes both files in place, so they keep the mode that they are given here.
    await appendFile(path + backupSuffix, "", { mode: 0o600 });
    return { config: { local: { path } }, env: {} };
  }

  async close(): Promise<void> {}

  /** A file system has no conditional rename, so a short lock covers both the comparison and the change. */
  async #onlyIf(key: string, expected: Expected | undefined, change: () => Promise<void>): Promise<boolean> {
    if (expected === undefined) return change().then(() => true);
    const { lock } = await import("proper-lockfile");
    const unlock = await lock(this.#dir, {
      lockfilePath: join(this.#dir, "busy"),
      stale: 5000,
      retries: { retries: 600, minTimeout: 5, maxTimeout: 100 },
      onCompromised: () => undefined,
    });
    try {
      if (((await this.read(key))?.version ?? null) !== expected) return false;
      await change();
      return true;
    } finally {
      await unlock().catch(() => undefined);
    }
  }
}

/** OpenTofu empties its state file before it writes it, so a kill or a full disk can leave only the backup intact. */
async function intactTofuState(statePath: string): Promise<{ path: string; content: Buffer } | undefined> {
  for (const path of [statePath, statePath + backupSuffix]) {
    const content = await readIfPresent(path);
    if (content && parseJson(content) !== undefined) return { path, content };
  }
  return undefined;
}

function readIfPresent(path: string): Promise<Buffer | undefined> {
  return readFile(path).catch(ifAbsent);
}

function ifAbsent(thrown: unknown): undefined {
  if (errnoOf(thrown) !== "ENOENT") throw thrown;
}

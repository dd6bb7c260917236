import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, realpath, rename, rm, symlink, writeFile } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { digestOf } from "../base/digest.ts";
import { errnoOf } from "../diagnostics/failure.ts";
import { isRunning } from "../state/processes.ts";
import type { Env, ToolchainOptions } from "./context.ts";
import { cacheDir } from "./home.ts";

export const cacheAdvice = "set KEELYARD_CACHE_DIR to a folder that you can write to, with 500 MB free";

/** A small file of the cache whose content follows from `key`. */
export function cachedFile(env: Env, folder: string, key: string): string {
  return join(cacheDir(env), folder, digestOf(key).slice(0, 24));
}

export async function ensureFile(path: string, content: string): Promise<void> {
  if ((await readFile(path, "utf8").catch(() => undefined)) === content) return;
  await mkdir(dirname(path), { recursive: true });
  const draft = `${path}.${randomUUID()}`;
  await writeFile(draft, content);
  await rename(draft, path);
}

/** The folder of a finished install, provided that it still holds `program`. */
export async function finishedInstall(link: string, program: string): Promise<string | undefined> {
  try {
    await realpath(join(link, program));
    return await realpath(link);
  } catch {
    return undefined;
  }
}

/**
 * Has `fill` make a folder unless there is one, and returns it. Each attempt gets a folder of its own, which never
 * moves (conda writes its path into files), and `link` points to it only once it is whole.
 */
export async function installOnce(
  link: string,
  program: string,
  fill: (folder: string) => Promise<void>,
  options: ToolchainOptions,
): Promise<string> {
  const ready = await finishedInstall(link, program);
  if (ready) return ready;
  await mkdir(dirname(link), { recursive: true });
  const unlock = await takeTurn(link, options);
  const folder = `${link}@${process.pid}-${randomUUID().slice(0, 8)}`;
  try {
    const theirs = await finishedInstall(link, program);
    if (theirs) return theirs;
    await removeAbandoned(link);
    await fill(folder);
    if (!(await finishedInstall(folder, program))) throw new Error(`the package holds no ${program}`);
    await symlink(basename(folder), `${folder}.link`);
    await rename(`${folder}.link`, link);
    return await realpath(folder);
  } catch (thrown) {
    await rm(folder, { recursive: true, force: true });
    throw thrown;
  } finally {
    await unlock().catch(() => undefined);
  }
}

/** This lock only saves a second download: two installs that overlap are each whole. */
async function takeTurn(link: string, { signal, onNote }: ToolchainOptions): Promise<() => Promise<void>> {
  const { lock } = await import("proper-lockfile");
  for (let attempt = 0; ; attempt++) {
    try {
      return await lock(link, { realpath: false, stale: 10_000, update: 1000, onCompromised: () => undefined });
    } catch (thrown) {
      if (errnoOf(thrown) !== "ELOCKED") throw thrown;
      if (attempt === 0) onNote?.(`waiting for another process that is installing ${basename(link)}`);
      await sleep(200, undefined, { signal });
    }
  }
}

async function removeAbandoned(link: string): Promise<void> {
  const prefix = `${basename(link)}@`;
  for (const name of await readdir(dirname(link))) {
    if (!name.startsWith(prefix) || isRunning({ pid: Number.parseInt(name.slice(prefix.length), 10) })) continue;
    // A killed install's conda may still be writing here; what it leaves harms nothing.
    await rm(join(dirname(link), name), { recursive: true, force: true }).catch(() => undefined);
  }
}

import { randomUUID } from "node:crypto";
import { mkdir, readdir, readFile, realpath, rename, rm, symlink } from "node:fs/promises";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { writeAtomically } from "../base/atomic-write.ts";
import { digestOf } from "../base/digest.ts";
import { poll } from "../base/poll.ts";
import type { Env } from "../base/proxy.ts";
import { errnoOf, keelyardError } from "../diagnostics/failure.ts";
import { isRunning } from "../state/processes.ts";
import type { ToolchainOptions } from "./toolchain.ts";

export const cacheAdvice = "set KEELYARD_CACHE_DIR to a folder that you can write to, with 500 MB free";

export function homeDir(env: Env): string {
  return env.HOME || homedir();
}

export function cacheDir(env: Env): string {
  if (env.KEELYARD_CACHE_DIR) return resolve(env.KEELYARD_CACHE_DIR);
  // The XDG specification says to ignore a relative path.
  const base = env.XDG_CACHE_HOME && isAbsolute(env.XDG_CACHE_HOME) ? env.XDG_CACHE_HOME : join(homeDir(env), ".cache");
  return join(base, "keelyard");
}

/** The path of a small file in the cache. The same `key` always gives the same path. */
export function cachedFile(env: Env, folder: string, key: string): string {
  return join(cacheDir(env), folder, digestOf(key).slice(0, 24));
}

export async function ensureFile(path: string, content: string): Promise<void> {
  if ((await readFile(path, "utf8").catch(() => undefined)) === content) return;
  await mkdir(dirname(path), { recursive: true });
  await writeAtomically(path, content);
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
 * Returns the installed folder, and calls `fill` to make it if there is none. Each attempt gets its own folder, which
 * never moves, since conda writes its path into files. `link` points to it only once the install is complete.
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
  const unlock = await lockInstall(link, options);
  const folder = `${link}@${process.pid}-${randomUUID().slice(0, 8)}`;
  try {
    const installedMeanwhile = await finishedInstall(link, program);
    if (installedMeanwhile) return installedMeanwhile;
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

const lockMinutes = 30;

/** This lock only saves a second download. Two installs that overlap do not harm each other. */
async function lockInstall(link: string, { signal, onNote }: ToolchainOptions): Promise<() => Promise<void>> {
  const { lock } = await import("proper-lockfile");
  const tryLock = (): Promise<(() => Promise<void>) | undefined> =>
    lock(link, { realpath: false, stale: 10_000, update: 1000, onCompromised: () => undefined }).catch((thrown) => {
      if (errnoOf(thrown) !== "ELOCKED") throw thrown;
      return undefined;
    });
  let unlock = await tryLock();
  if (unlock) return unlock;
  onNote?.(`waiting for another process that is installing ${basename(link)}`);
  unlock = await poll(tryLock, Boolean, { signal, timeoutMs: lockMinutes * 60_000, intervalMs: 200 });
  if (unlock) return unlock;
  const message = `another process has been installing ${basename(link)} for ${lockMinutes} minutes`;
  throw keelyardError("tool-install-failed", message, { hint: "end that process, then run again" });
}

async function removeAbandoned(link: string): Promise<void> {
  const prefix = `${basename(link)}@`;
  for (const name of await readdir(dirname(link))) {
    if (!name.startsWith(prefix) || isRunning({ pid: Number.parseInt(name.slice(prefix.length), 10) })) continue;
    // A killed install's conda may still be writing here; what it leaves harms nothing.
    await rm(join(dirname(link), name), { recursive: true, force: true }).catch(() => undefined);
  }
}

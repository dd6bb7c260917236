import { readFile, realpath, rm } from "node:fs/promises";
import { writeAtomically } from "../base/atomic-write.ts";
import { error } from "../diagnostics/diagnostic.ts";
import { errnoOf, KeelyardError } from "../diagnostics/failure.ts";
import { decode } from "../spec/text.ts";
import { formatLock, type LockFile, type LockSection, parseLock } from "./lock-format.ts";

export type { LockFile, LockSection };

/** `NAME.lock.yaml` beside `NAME.yaml`, `NAME.yml` or `NAME.json`. */
export function lockFilePath(fleetFile: string): string {
  return `${fleetFile.replace(/\.(ya?ml|json)$/i, "")}.lock.yaml`;
}

/** Empty if there is no such file. Throws a `KeelyardError` for one that can't be read. */
export async function readLockFile(path: string): Promise<LockFile> {
  try {
    return parseLock(path, decode(await readFile(path)));
  } catch (thrown) {
    if (errnoOf(thrown) === "ENOENT") return new Map();
    if (errnoOf(thrown) !== "EISDIR") throw thrown;
    throw new KeelyardError(error("lock-damaged", `${path} is a folder, not a lock file`, { hint: "move it away" }));
  }
}

function withSection(lock: LockFile, name: string, section: LockSection | undefined): LockFile {
  const next = new Map(lock);
  if (section) next.set(name, section);
  else next.delete(name);
  return next;
}

/** Replaces or removes one environment's section, and says whether that changed the file. */
export async function writeLockSection(
  path: string,
  environment: string | undefined,
  section: LockSection | undefined,
): Promise<boolean> {
  const name = environment ?? "default";
  const before = await readLockFile(path);
  if (formatLock(withSection(before, name, section)) === formatLock(before)) return false;

  // All environments share this file, so the state lock of one does not protect it.
  const { lock } = await import("proper-lockfile");
  const target = await realpath(path).catch(() => path);
  const release = await lock(target, {
    realpath: false,
    retries: { retries: 100, minTimeout: 20, maxTimeout: 250 },
    onCompromised: () => {},
  });
  try {
    const next = withSection(await readLockFile(target), name, section);
    if (next.size === 0) await rm(target, { force: true });
    else await writeAtomically(target, formatLock(next));
  } finally {
    await release().catch(() => {});
  }
  return true;
}

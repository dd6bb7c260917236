import { randomUUID } from "node:crypto";
import { realpath, rename, rm, writeFile } from "node:fs/promises";

/**
 * Replaces a file in one step, so that a kill or a full disk leaves the old content or the new.
 * A symbolic link stays a link.
 */
export async function writeAtomically(path: string, content: string | Uint8Array, mode = 0o666): Promise<void> {
  const target = await realpath(path).catch(() => path);
  const draft = `${target}.${randomUUID()}.part`;
  try {
    await writeFile(draft, content, { mode, flag: "wx", flush: true });
    await rename(draft, target);
  } finally {
    await rm(draft, { force: true });
  }
}

import { createReadStream } from "node:fs";
import { mkdir, stat, writeFile } from "node:fs/promises";
import { dirname } from "node:path";
import { errnoOf, type KeelyardError, keelyardError, messageOf } from "../diagnostics/failure.ts";
import { decode } from "../spec/text.ts";

/** A kind of file that a command writes for the user. It may replace only an earlier file of the same kind. */
export interface OutputKind {
  name: string;
  /** Matches the start of every file of this kind. */
  start: RegExp;
}

export const savedPlanOutput: OutputKind = { name: "a saved plan", start: /^\{\s*"format":\s*"keelyard-plan"/ };

export function fileExists(path: string, hint: string): KeelyardError {
  return keelyardError("file-exists", `${path} already exists`, { hint });
}

function notWritten(path: string, thrown: unknown): KeelyardError {
  const hint = "name a file in a folder that you can write to";
  return keelyardError("file-not-written", `${path} cannot be written: ${messageOf(thrown)}`, { hint });
}

/** Throws a `KeelyardError` if writing to `path` would destroy anything but an earlier output of this kind. */
export async function assertReplaceable(path: string, kind: OutputKind): Promise<void> {
  const found = await stat(path).catch(() => undefined);
  // A pipe, a terminal and an empty file from `mktemp` hold nothing to lose.
  if (!found?.isFile() || found.size === 0) return;
  const start = await createReadStream(path, { end: 1023 })
    .toArray()
    .catch((thrown: unknown) => Promise.reject(notWritten(path, thrown)));
  if (kind.start.test(decode(Buffer.concat(start)))) return;
  const hint = "name another file, or move that one away; it was not changed";
  throw keelyardError("file-exists", `${path} already exists, and is not ${kind.name}`, { hint });
}

/** Writes a file that the user asked for, with its folders. Without a kind it replaces nothing. */
export async function writeOutput(path: string, text: string, kind?: OutputKind): Promise<void> {
  if (kind) await assertReplaceable(path, kind);
  await mkdir(dirname(path), { recursive: true }).catch((thrown: unknown) => Promise.reject(notWritten(path, thrown)));
  await writeFile(path, text, { flag: kind ? "w" : "wx" }).catch((thrown: unknown) => {
    throw errnoOf(thrown) === "EEXIST" ? fileExists(path, "name another file with -f FILE") : notWritten(path, thrown);
  });
}

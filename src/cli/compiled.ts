import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { Script } from "node:vm";
import { crc32 } from "node:zlib";

/** V8 checks its own version, but of the source only its length, and nothing of the bytecode. */
function sealOf(source: string, bytecode: Buffer): Buffer {
  return Buffer.from(crc32(bytecode, crc32(source)).toString(16).padStart(8, "0"));
}

function readBytecode(path: string, source: string): Buffer | undefined {
  try {
    const kept = readFileSync(path);
    return sealOf(source, kept.subarray(8)).equals(kept.subarray(0, 8)) ? kept.subarray(8) : undefined;
  } catch {
    return undefined;
  }
}

function keepBytecode(path: string, source: string, script: Script): void {
  const draft = `${path}.${process.pid}`;
  try {
    // Not its parents: where Keelyard has no cache yet, an offline command leaves nothing behind.
    if (!existsSync(dirname(path))) mkdirSync(dirname(path), 0o700);
    const bytecode = script.createCachedData();
    try {
      writeFileSync(draft, Buffer.concat([sealOf(source, bytecode), bytecode]), { mode: 0o600 });
      renameSync(draft, path);
    } finally {
      rmSync(draft, { force: true });
    }
  } catch {
    // The next start is only slower.
  }
}

/**
 * Compiles a script from the bytecode at `path`, or keeps it there at exit, when it covers each function that has run.
 * Node's own compile cache would hold the top level alone, and came after Node.js 20.
 */
export function compileKept(source: string, filename: string, path: string): Script {
  const cachedData = readBytecode(path, source);
  const script = new Script(source, { filename, cachedData });
  if (!cachedData || script.cachedDataRejected) process.once("exit", () => keepBytecode(path, source, script));
  return script;
}

#!/usr/bin/env node
// Starts the bundle of main.ts. It is CommonJS, since Node.js can keep no bytecode of an ES module.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { cacheDir } from "../toolchain/home.ts";
import { compileKept } from "./compiled.ts";

/** Compiling would be a third of their time. None of them reads a credential. */
const briefCommands = ["validate", "addresses", "__complete"];

const [command = ""] = process.argv.slice(2);
const main = fileURLToPath(new URL("cli/main.cjs", import.meta.url));
const requireFromBundle = createRequire(main);
const chunks = new Map<string, { exports: unknown }>();

function loadChunk(file: string): unknown {
  const loaded = chunks.get(file);
  if (loaded) return loaded.exports;
  const chunk = { exports: {} };
  chunks.set(file, chunk);
  const source = `(function(exports,require,module,__filename){${readFileSync(file, "utf8")}\n})`;
  // Without the chunk's hash, a new release overwrites what the last one kept.
  const kept = join(cacheDir(process.env), "compiled", `${command}-${basename(file).split(".")[0]}`);
  const load = (id: string): unknown =>
    id.startsWith("./") ? loadChunk(join(dirname(file), id)) : requireFromBundle(id);
  compileKept(source, file, kept).runInThisContext()(chunk.exports, load, chunk, file);
  return chunk.exports;
}

if (briefCommands.includes(command)) {
  // Zod would compile a parser for each object schema, which costs more than it saves here. It reads this as it loads.
  Object.assign(globalThis, { __zod_globalConfig: { jitless: true } });
  loadChunk(main);
} else requireFromBundle(main);

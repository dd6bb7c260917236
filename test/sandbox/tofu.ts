import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import type { TestSandbox } from "../support/sandbox.ts";
import { plainTofu } from "../support/tofu.ts";

/** Plain OpenTofu in a copy of a fixture, with nothing but the sandbox's environment. */
export async function tofuIn(fixture: string, sandbox: TestSandbox) {
  const cwd = mkdtempSync(join(tmpdir(), "keelyard-tofu-"));
  cpSync(fileURLToPath(new URL(`fixtures/${fixture}`, import.meta.url)), cwd, { recursive: true });
  return {
    /** Throws with all the output unless it exits 0. */
    run: await plainTofu(cwd, sandbox.env),
    remove: () => rmSync(cwd, { recursive: true, force: true }),
  };
}

import { chmodSync, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { basename, delimiter, dirname } from "node:path";
import type { Workspace } from "../support/cli.ts";
import { tools } from "../support/programs.ts";
import type { Json } from "../support/sandbox.ts";

export interface TofuRun {
  command: "plan" | "apply";
  /** The name of the root's state. */
  root: string;
  configuration: Json;
  start: number;
  end: number;
}

/** The folder of a file that OpenTofu uploads has another name in each run. */
const scratchFolder = /"[^"]*\/scratch\/[^"]*\//g;

/** Puts a `tofu` first on PATH that keeps the configuration of each plan and apply, and runs the real one. */
export async function spyOnTofu(box: Workspace) {
  const { path } = await tools.tofu();
  box.write(
    "spy/tofu",
    `#!/bin/sh
case "$1" in plan | apply) ;; *) exec "${path}" "$@" ;; esac
kept="${box.path("spy/runs")}/$1-$$"
mkdir -p "$kept" && cp main.tf.json settings.tf.json "$kept"
"${path}" "$@"
code=$?
touch "$kept/end"
exit $code
`,
  );
  chmodSync(box.path("spy/tofu"), 0o755);

  function read(name: string): TofuRun {
    const file = (part: string) => `spy/runs/${name}/${part}`;
    const { backend } = JSON.parse(box.read(file("settings.tf.json"))).terraform;
    return {
      command: name.startsWith("plan") ? "plan" : "apply",
      // `keelyard plan` works on a copy of the state, which has no name. A new fleet has only one root to plan.
      root: backend.local.path ? basename(dirname(backend.local.path)) : "gcp",
      configuration: JSON.parse(box.read(file("main.tf.json")).replace(scratchFolder, '"SCRATCH/')),
      start: statSync(box.path(file("main.tf.json"))).mtimeMs,
      end: statSync(box.path(file("end"))).mtimeMs,
    };
  }

  return {
    env: { PATH: box.path("spy") + delimiter + process.env.PATH },
    /** The runs since the last look, oldest first. */
    take(): TofuRun[] {
      const folder = box.path("spy/runs");
      const runs = existsSync(folder) ? readdirSync(folder).map(read) : [];
      rmSync(folder, { recursive: true, force: true });
      return runs.sort((a, b) => a.start - b.start);
    },
  };
}

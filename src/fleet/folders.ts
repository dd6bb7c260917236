import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import type { Fleet } from "../spec/fleet.ts";
import { isRunning } from "../state/processes.ts";

export function homeOf(dir: string, sandbox: boolean): string {
  return join(dir, ".keelyard", sandbox ? "sandbox" : "");
}

export function worldDirOf(dir: string): string {
  return join(homeOf(dir, true), "world");
}

export function workDirOf({ dir, name, environment = "default" }: Fleet, sandbox: boolean): string {
  return join(homeOf(dir, sandbox), "fleets", name, encodeURIComponent(environment));
}

/** Makes `.keelyard/`, which ignores itself in git. */
export async function makeHome(dir: string, sandbox: boolean): Promise<void> {
  await mkdir(homeOf(dir, sandbox), { recursive: true, mode: 0o700 });
  const ignore = join(homeOf(dir, false), ".gitignore");
  if (!existsSync(ignore)) await writeFile(ignore, "*\n");
}

export async function makeScratch(workDir: string): Promise<string> {
  await mkdir(join(workDir, "scratch"), { recursive: true, mode: 0o700 });
  return mkdtemp(join(workDir, "scratch", `${process.pid}-`));
}

/** A killed run leaves its plan files, which may hold secrets. Call it with the lock, when its children have ended. */
export async function sweepScratch(workDir: string): Promise<void> {
  for (const name of await readdir(join(workDir, "scratch"))) {
    if (!isRunning({ pid: Number.parseInt(name, 10) }))
      await rm(join(workDir, "scratch", name), { recursive: true, force: true });
  }
}

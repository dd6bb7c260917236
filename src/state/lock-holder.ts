import { randomUUID } from "node:crypto";
import { appendFileSync, existsSync, mkdirSync, readFileSync, rmSync } from "node:fs";
import { hostname, userInfo } from "node:os";
import { join } from "node:path";
import { z } from "zod";
import { parseJson } from "../base/json.ts";
import { errnoOf } from "../diagnostics/failure.ts";
import { isRunning, markOf, type ProcessMark, processSpace } from "./processes.ts";

const holderSchema = z.object({
  version: z.literal(1),
  token: z.uuid(),
  command: z.string(),
  user: z.string(),
  host: z.string(),
  since: z.iso.datetime(),
  pid: z.int().positive(),
  started: z.string(),
  boot: z.string(),
  pidNamespace: z.string(),
  /** The folder that holds the list of its child processes. The list stays on its machine, where the pids apply. */
  dir: z.string(),
});

export type Holder = z.output<typeof holderSchema>;

export function newHolder(command: string, dir: string): Holder {
  return {
    version: 1,
    token: randomUUID(),
    command,
    user: userName(),
    host: hostname(),
    since: new Date().toISOString(),
    ...markOf(process.pid),
    ...processSpace(),
    dir,
  };
}

function userName(): string {
  try {
    return userInfo().username;
  } catch {
    return `uid ${process.getuid?.()}`;
  }
}

/** Undefined for a lock that is damaged, or of a later format. Such a lock still counts as held. */
export function parseHolder(content: Buffer): Holder | undefined {
  return holderSchema.safeParse(parseJson(content)).data;
}

export function describeHolder(holder: Holder | undefined): string {
  if (!holder) return "a run that this version of Keelyard cannot identify";
  const { user, host, command, pid, since } = holder;
  return `${user}@${host} (${command}, pid ${pid}) since ${since.replace("T", " ").slice(0, 19)} UTC`;
}

function childrenFile({ dir, token }: Holder): string {
  return join(dir, `children-${token}`);
}

export function startChildList(holder: Holder): void {
  mkdirSync(holder.dir, { recursive: true, mode: 0o700 });
  appendFileSync(childrenFile(holder), "", { mode: 0o600 });
}

/** Synchronous, so that a kill is unlikely to fall between the start of a child and its entry in the list. */
export function addChild(holder: Holder, pid: number): void {
  const { started } = markOf(pid);
  if (started) appendFileSync(childrenFile(holder), `${pid} ${started}\n`, { mode: 0o600 });
}

export function removeChildList(holder: Holder): void {
  rmSync(childrenFile(holder), { force: true });
}

/** The children that still run, if the holder is certainly dead. Undefined if it may be alive. */
export function orphansOf(holder: Holder): ProcessMark[] | undefined {
  const here = processSpace();
  if (!here.boot) return undefined;
  if (holder.boot !== here.boot) {
    // Cloned machines share a host name, but only the holder's machine has the list. If that is this one, it has rebooted.
    return holder.host === hostname() && existsSync(childrenFile(holder)) ? [] : undefined;
  }
  if (holder.pidNamespace !== here.pidNamespace || isRunning(holder)) return undefined;
  try {
    const lines = readFileSync(childrenFile(holder), "utf8").matchAll(/^([1-9]\d*) (\S+)\n/gm);
    return [...lines].map(([, pid, started = ""]) => ({ pid: Number(pid), started })).filter(isRunning);
  } catch (thrown) {
    return errnoOf(thrown) === "ENOENT" ? [] : undefined;
  }
}

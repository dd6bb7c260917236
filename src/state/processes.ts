import { spawnSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { errnoOf } from "../diagnostics/failure.ts";

/** A process id alone may since have been given to another process. */
export interface ProcessMark {
  pid: number;
  started: string;
}

/** Process ids mean the same to two processes only if these match. Empty where the system does not tell. */
interface ProcessSpace {
  boot: string;
  pidNamespace: string;
}

const hasProc = process.platform === "linux";

function output(command: string, args: string[]): string {
  const env = { PATH: "/bin:/usr/bin:/usr/sbin", LC_ALL: "C", TZ: "UTC" };
  return spawnSync(command, args, { env, encoding: "utf8" }).stdout?.trim() ?? "";
}

function orEmpty(read: () => string): string {
  try {
    return read().trim();
  } catch {
    return "";
  }
}

export function processSpace(): ProcessSpace {
  if (!hasProc) return { boot: output("sysctl", ["-n", "kern.bootsessionuuid"]), pidNamespace: "" };
  return {
    boot: orEmpty(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8")),
    pidNamespace: orEmpty(() => readlinkSync("/proc/self/ns/pid")),
  };
}

function inspect(pid: number): { state: string; started: string } {
  if (!hasProc) {
    const [state = "", ...started] = output("ps", ["-o", "state=,lstart=", "-p", String(pid)]).split(/\s+/);
    return { state, started: started.join("-") };
  }
  // proc_pid_stat(5): field 3 is the state and field 22 the start time. The name before them may hold anything.
  const stat = orEmpty(() => readFileSync(`/proc/${pid}/stat`, "utf8"));
  const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
  return { state: fields[0] ?? "", started: fields[19] ?? "" };
}

export function markOf(pid: number): ProcessMark {
  return { pid, started: inspect(pid).started };
}

/** True in case of doubt, as for another user's hidden process. */
export function isRunning({ pid, started }: { pid: number; started?: string }): boolean {
  try {
    process.kill(pid, 0);
  } catch (thrown) {
    if (errnoOf(thrown) === "ESRCH") return false;
  }
  const now = inspect(pid);
  return !now.state.startsWith("Z") && (!now.started || !started || now.started === started);
}

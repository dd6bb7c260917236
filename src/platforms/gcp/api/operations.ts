import { groupBy } from "../../../base/collections.ts";
import { poll, pollUntilNone } from "../../../base/poll.ts";
import { type KeelyardError, keelyardError } from "../../../diagnostics/failure.ts";
import { listNames } from "../../../spec/names.ts";
import { lastPart } from "../names.ts";
import type { GcpRun } from "../run.ts";
import { type GcpClient, ifAllowed, type Service } from "./client.ts";
import { unlessProjectAbsent } from "./projects.ts";

interface Operation {
  status: string;
  targetLink?: string;
}

/** An upgrade of a large node pool can take hours. */
export const awaitMinutes = 240;

export function stillRunning(what: string, minutes: number): KeelyardError {
  const hint = "check it in the Google Cloud console, and run the same command again once it has ended";
  return keelyardError("gcp-timeout", `${what} has not finished after ${minutes} minutes`, { hint });
}

/**
 * What an operation works on, in a form that can be compared. GKE's links give the project by number, say `zones` or
 * `locations`, and may go on to a pool, so only `LOCATION/clusters/NAME` is kept of them.
 */
function targetOf(link: string): string {
  return link
    .replace(/^(.*\/)?projects\/[^/]+\//, "")
    .replace(/^zones\/([^/]+\/clusters\/[^/]+).*|^locations\/([^/]+\/clusters\/[^/]+).*/, "$1$2");
}

async function runningIn(client: GcpClient, project: string, service: "compute" | "container"): Promise<Operation[]> {
  const path =
    service === "compute"
      ? `projects/${project}/aggregated/operations?filter=${encodeURIComponent("status != DONE")}`
      : `projects/${project}/locations/-/operations`;
  const operations = await unlessProjectAbsent(client, project, client.list<Operation>(service, path, "operations"));
  return (operations ?? []).filter(({ status }) => status !== "DONE");
}

function serviceOf(path: string): "compute" | "container" {
  return path.includes("/clusters/") ? "container" : "compute";
}

export function projectOf(path: string): string {
  return path.split("/")[1] ?? path;
}

/** Waits until no Compute or GKE operation runs on any of these paths. An operation on a pool counts for its cluster. */
export async function awaitOperations(run: GcpRun, paths: readonly string[]): Promise<void> {
  const { client } = run;
  const polling = { signal: run.signal, timeoutMs: awaitMinutes * 60_000, intervalMs: client.pollMs };
  for (const group of groupBy(paths, (path) => `${projectOf(path)} ${serviceOf(path)}`)) {
    const targets = new Set(group.map(targetOf));
    const busyNames = async (): Promise<string[]> => {
      const running = await runningIn(client, projectOf(group[0]), serviceOf(group[0]));
      return running
        .map(({ targetLink = "" }) => targetOf(targetLink))
        .filter((target) => targets.has(target))
        .map(lastPart);
    };
    const busy = await busyNames();
    if (busy.length === 0) continue;
    run.emit({ kind: "note", message: `waiting for operations that still run on ${listNames(busy)}` });
    const stillBusy = await pollUntilNone(busyNames, polling);
    if (stillBusy.length > 0) throw stillRunning(`an operation on ${listNames(stillBusy)}`, awaitMinutes);
  }
}

interface ComputeOperation {
  selfLink: string;
  status: string;
  httpErrorStatusCode?: number;
  error?: { errors: { message: string }[] };
}

const operateMinutes = 20;

/** The API path of the resource that a self link names. */
export const pathOf = (link: string): string => link.slice(link.indexOf("projects/"));

/** A call that gives undefined if the resource is already gone. */
export function unlessGone<Reply>(
  run: GcpRun,
  method: string,
  service: Service,
  path: string,
): Promise<Reply | undefined> {
  return ifAllowed(run.client.call<Reply>(method, service, path), [404]);
}

async function operate(run: GcpRun, method: string, path: string): Promise<void> {
  const { client, signal } = run;
  const started = await unlessGone<ComputeOperation>(run, method, "compute", path);
  if (!started) return;
  const read = (): Promise<ComputeOperation> => client.call("GET", "compute", pathOf(started.selfLink));
  const isDone = ({ status }: ComputeOperation): boolean => status === "DONE";
  const polling = { signal, timeoutMs: operateMinutes * 60_000, intervalMs: client.pollMs };
  const operation = isDone(started) ? started : await poll(read, isDone, polling);
  if (!isDone(operation)) throw stillRunning(`${method} ${path}`, operateMinutes);
  if (!operation.error || operation.httpErrorStatusCode === 404) return;
  const notes = operation.error.errors.map(({ message }) => message);
  throw keelyardError("gcp-refused", `${method} ${path} failed`, { notes, hint: "fix the cause, then run again" });
}

/** Runs a Compute operation on each path. If one fails, it waits for the others before it throws. */
export async function operateAll(run: GcpRun, method: "POST" | "DELETE", paths: readonly string[]): Promise<void> {
  const calls = paths.map((path) => operate(run, method, path));
  await Promise.allSettled(calls);
  await Promise.all(calls);
}

import { groupBy } from "../../../base/collections.ts";
import { pollUntilNone } from "../../../base/poll.ts";
import { error } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../diagnostics/failure.ts";
import { listNames } from "../../../spec/names.ts";
import { lastPart } from "../names.ts";
import type { GcpRun } from "../run.ts";
import type { GcpClient } from "./client.ts";
import { unlessProjectAbsent } from "./projects.ts";

interface Operation {
  status: string;
  targetLink?: string;
}

/** An upgrade of a large node pool can take hours. */
const operationMinutes = 240;

export function stillRunning(what: string, minutes: number): KeelyardError {
  const hint = "check it in the Google Cloud console, and run the same command again once it has ended";
  return new KeelyardError(error("gcp-timeout", `${what} has not finished after ${minutes} minutes`, { hint }));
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

function projectOf(path: string): string {
  return path.split("/")[1] ?? path;
}

/** Waits until no Compute or GKE operation runs on any of these paths. An operation on a pool counts for its cluster. */
export async function awaitOperations(run: GcpRun, client: GcpClient, paths: readonly string[]): Promise<void> {
  const polling = { signal: run.signal, timeoutMs: operationMinutes * 60_000, intervalMs: client.pollMs };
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
    if (stillBusy.length > 0) throw stillRunning(`an operation on ${listNames(stillBusy)}`, operationMinutes);
  }
}

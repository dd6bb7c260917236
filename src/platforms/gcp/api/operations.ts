import { setTimeout as sleep } from "node:timers/promises";
import { listNames } from "../../../spec/names.ts";
import { lastPart } from "../names.ts";
import type { GcpRun } from "../run.ts";
import type { GcpClient } from "./client.ts";
import { unlessProjectAbsent } from "./projects.ts";

interface Operation {
  status: string;
  targetLink?: string;
}

/** A resource's path without its project, which GKE gives by number, and with one word for zones and locations. */
function placeOf(link: string): string {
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

/** Waits until no Compute or GKE operation runs on any of these paths. One on a pool counts for its cluster. */
export async function awaitOperations(run: GcpRun, client: GcpClient, paths: readonly string[]): Promise<void> {
  const groups = new Map<string, Set<string>>();
  for (const path of paths) {
    const key = `${path.split("/")[1]} ${path.includes("/clusters/") ? "container" : "compute"}`;
    groups.set(key, (groups.get(key) ?? new Set()).add(placeOf(path)));
  }
  for (const [key, places] of groups) {
    const [project, service] = key.split(" ") as [string, "compute" | "container"];
    for (let said = false; ; said = true) {
      const targets = (await runningIn(client, project, service)).map(({ targetLink = "" }) => placeOf(targetLink));
      const names = targets.filter((place) => places.has(place)).map(lastPart);
      if (names.length === 0) break;
      if (!said) run.emit({ kind: "note", message: `waiting for operations that still run on ${listNames(names)}` });
      await sleep(client.pollMs, undefined, { signal: run.signal });
    }
  }
}

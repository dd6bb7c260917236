import { differences } from "../../../addons/values.ts";
import { type Action, type Change, destroys } from "../../../engine/change.ts";
import { addressOf, type Resource } from "../../../tofu/resource.ts";
import type { GcpRun } from "../run.ts";
import type { Blueprint, Machine } from "./blueprint.ts";
import { frameOf } from "./cluster-root.ts";
import { isMachine } from "./install/workers.ts";
import { hasReached, type Notes, type Stage, stagesFrom, unitOf } from "./notes.ts";
import { buildRoot } from "./resources/root.ts";

/** The line of a plan that stands for the install itself. */
export function clusterChange(cluster: string, action: Action, reason?: string): Change {
  const change = changeOf(cluster, { type: "openshift_cluster", name: cluster }, action, reason);
  return destroys(change) ? { ...change, guard: cluster } : change;
}

function changeOf(
  cluster: string,
  { type, name }: Pick<Change, "type" | "name">,
  action: Action,
  reason?: string,
): Change {
  return { unit: unitOf(cluster), cluster, type, name, action, reason };
}

/** The router's address does not bear on which resources there are, so any will do. */
function resourcesAt(run: GcpRun, notes: Notes, stage: Stage): Map<string, Resource> {
  const resources = buildRoot(frameOf(run, { ...notes, stage, ingressAddress: "" }));
  return new Map(resources.map((resource) => [addressOf(resource), resource]));
}

/** Gives a test for the resources that exist only while bootstrap does. */
export function scaffoldingOf(run: GcpRun, notes: Notes): (change: Pick<Change, "type" | "name">) => boolean {
  const during = resourcesAt(run, notes, "machines");
  const after = resourcesAt(run, notes, "installed");
  return (change) => during.has(addressOf(change)) && !after.has(addressOf(change));
}

/** What the stages to come will do, beyond `planned`: OpenTofu's plan of the stage that the install is in. */
export function laterChanges(run: GcpRun, notes: Notes, planned: readonly Change[]): Change[] {
  const { name: cluster } = notes.blueprint;
  const isScaffolding = scaffoldingOf(run, notes);
  const now = new Set(buildRoot(frameOf(run, notes)).map(addressOf));
  const coming = new Map(stagesFrom(notes.stage).flatMap((stage) => [...resourcesAt(run, notes, stage)]));
  const isNew = (resource: Resource): boolean =>
    planned.some((change) => addressOf(change) === addressOf(resource) && change.action !== "update");
  return [...coming].flatMap(([address, resource]): Change[] => {
    const brief = isScaffolding(resource) ? "only until the control plane is up" : undefined;
    if (!now.has(address)) return [changeOf(cluster, resource, "create", brief)];
    if (isNew(resource)) return [];
    if (brief) return [{ ...changeOf(cluster, resource, "delete", "once the control plane is up"), harmless: true }];
    const balances =
      resource.type === "google_compute_region_backend_service" || resource.type === "google_compute_target_pool";
    const holdsBootstrap = balances && !hasReached(notes.stage, "detach-bootstrap");
    return holdsBootstrap
      ? [changeOf(cluster, resource, "update", "bootstrap is taken out once the control plane is up")]
      : [];
  });
}

export function workerReplacement({ name: cluster, workers }: Blueprint, next: Machine): Change {
  const before = workers.find(({ name }) => name === next.name);
  const fields = (differences(before, next) as (keyof Machine)[]).map((path) => ({
    path,
    before: before?.[path],
    after: next[path],
    forcesReplacement: true,
  }));
  const change = changeOf(
    cluster,
    { type: "google_compute_instance", name: next.name },
    "replace",
    "drained and deleted before its replacement is created, one worker at a time",
  );
  return { ...change, fields, guard: `${cluster}/${next.pool}`, pool: true };
}

/** A pool that only shrinks is not deleted, so that needs no name on the command line. */
export function withoutShrinkGuard(change: Change, pools: readonly string[]): Change {
  const shrinks =
    isMachine(change) && change.action === "delete" && change.pool && pools.includes(change.guard?.split("/")[1] ?? "");
  return shrinks ? { ...change, harmless: true } : change;
}

/** What is deleted and then made again is shown as replaced. */
export function asRebuild(deletions: readonly Change[], creations: readonly Change[]): Change[] {
  const going = new Set(deletions.map(addressOf));
  const coming = new Set(creations.map(addressOf));
  return [
    ...deletions.map((change): Change => (coming.has(addressOf(change)) ? { ...change, action: "replace" } : change)),
    ...creations.filter((change) => !going.has(addressOf(change))),
  ];
}

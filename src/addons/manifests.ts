import { poll } from "../base/poll.ts";
import { keelyardError } from "../diagnostics/failure.ts";
import { KubeError } from "../kubernetes/client.ts";
import { type KubeObject, type ObjectRef, refOf, titleOf, withLabels } from "../kubernetes/object.ts";
import { ensureNamespace, isReady } from "../kubernetes/objects.ts";
import type { Manifests } from "./addon.ts";
import { type ClusterConnection, type Difference, isOurs, markLabel, notOurs } from "./cluster-connection.ts";
import { deleteChangedStorageClasses, keepData, readDropped } from "./deletion.ts";
import { driftOf } from "./drift.ts";

/** Repeats `check`, which gives what it is still waiting for, until it gives undefined. */
type WaitFor = (check: () => Promise<string | undefined>) => Promise<void>;

/** All the waits of one add-on share its timeout. */
function waiterFor({ run, cluster }: ClusterConnection, addon: string, timeout: number): WaitFor {
  const deadline = Date.now() + timeout;
  return async (check): Promise<void> => {
    const pollFor = (timeoutMs: number): Promise<string | undefined> =>
      poll(check, (awaited) => !awaited, { signal: run.signal, timeoutMs, intervalMs: 3000 });
    const slow = await pollFor(Math.min(500, deadline - Date.now()));
    if (!slow) return;
    run.emit({ kind: "note", cluster, message: `${addon} is waiting for ${slow}` });
    const awaited = await pollFor(deadline - Date.now());
    if (!awaited) return;
    const message = `${addon} waited ${timeout / 1000}s in vain for ${awaited}`;
    const hint = "put what it waits for in its `needs`, or raise its `timeout`, then run again";
    throw keelyardError("addon-timeout", message, { hint });
  };
}

function marked({ run }: ClusterConnection, objects: readonly KubeObject[]): KubeObject[] {
  return objects.map((object) => withLabels(object, { [markLabel]: run.mark.id }));
}

/** Undefined where the cluster holds the objects as they are written. */
export async function inspectManifests(
  connection: ClusterConnection,
  set: Manifests,
  wanted: readonly KubeObject[],
): Promise<Difference | undefined> {
  const read = await Promise.all(wanted.map((object) => connection.objects.read(refOf(object, set.namespace))));
  const existing = read.filter((live) => live !== undefined);
  // Add-ons share namespaces, and none is ever deleted, so it does not matter who made one.
  const foreign = existing.find((live) => live.kind !== "Namespace" && !isOurs(connection, live));
  if (foreign && !set.takeOver) throw notOurs(set, titleOf(refOf(foreign)));
  if (existing.length === 0) return { action: "create", drift: true };
  const fields = await driftOf(connection.objects, marked(connection, wanted), set);
  return fields.length > 0 ? { action: "update", fields, drift: true } : undefined;
}

async function tryApply(
  connection: ClusterConnection,
  object: KubeObject,
  namespace: string,
): Promise<string | undefined> {
  try {
    if (await connection.objects.apply(object, namespace)) return undefined;
    return `the cluster to serve ${object.kind} of ${object.apiVersion}`;
  } catch (thrown) {
    // A webhook is registered a little before its pod answers.
    if (thrown instanceof KubeError && /failed calling webhook/.test(thrown.message)) {
      return `a webhook (${thrown.message})`;
    }
    throw thrown;
  }
}

export async function applyManifests(
  connection: ClusterConnection,
  set: Manifests,
  wanted: readonly KubeObject[],
): Promise<void> {
  const waitFor = waiterFor(connection, set.name, set.timeout);
  if (!wanted.some(({ kind, metadata }) => kind === "Namespace" && metadata.name === set.namespace)) {
    await ensureNamespace(connection.objects, set.namespace);
  }
  await deleteChangedStorageClasses(connection, wanted, (live) => isOurs(connection, live));
  for (const object of marked(connection, wanted)) await waitFor(() => tryApply(connection, object, set.namespace));
  for (const object of wanted.filter(({ kind }) => set.wait || kind === "CustomResourceDefinition")) {
    const ref = refOf(object, set.namespace);
    await waitFor(async () =>
      isReady(await connection.objects.read(ref)) ? undefined : `${titleOf(ref)} to be ready`,
    );
  }
}

/** The live objects of a set that no set of the file holds any more. */
export function droppedFromSet(
  connection: ClusterConnection,
  before: readonly ObjectRef[],
  stillWanted: readonly ObjectRef[],
): Promise<KubeObject[]> {
  return readDropped(connection, before, stillWanted, (live) => isOurs(connection, live));
}

/** Deletes those that need not stay, last first, and waits until each is gone. */
export async function removeObjects(
  connection: ClusterConnection,
  { name, timeout }: { name: string; timeout: number },
  dropped: readonly KubeObject[],
): Promise<void> {
  const kept = await keepData(connection, name, dropped);
  const waitFor = waiterFor(connection, name, timeout);
  for (const live of dropped.filter((each) => !kept.includes(each)).reverse()) {
    const ref = refOf(live);
    await connection.objects.remove(ref);
    // A finalizer is a controller freeing a load balancer or the like, and that controller may be the next to go.
    await waitFor(async () => ((await connection.objects.read(ref)) ? `${titleOf(ref)} to be deleted` : undefined));
  }
}

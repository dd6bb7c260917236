import { type Polling, pollUntilNone } from "../base/poll.ts";
import { type KubeClient, KubeError, unlessGone } from "./client.ts";
import { type ListedNode, listNodes, nodeStateOf } from "./nodes.ts";

interface Pod {
  metadata: {
    name: string;
    namespace: string;
    annotations?: Record<string, string>;
    ownerReferences?: { kind: string }[];
    deletionTimestamp?: string;
  };
  status?: { phase?: string };
}

/** Tells Keelyard's cordons from those of others, also in a later run. */
export const drainedAnnotation = "keelyard/drained";

/**
 * Polls a check that lists what it waits for. An API error counts as one more thing to wait for, since API servers
 * restart during installs and upgrades. Only refused credentials end the wait at once.
 */
export function pollCluster(check: () => Promise<string[]>, polling: Polling): Promise<string[]> {
  return pollUntilNone(async () => {
    try {
      return await check();
    } catch (thrown) {
      if (thrown instanceof KubeError && thrown.status !== 401 && thrown.status !== 403) return [thrown.message];
      throw thrown;
    }
  }, polling);
}

async function findNodes(kube: KubeClient, names: readonly string[]): Promise<ListedNode[]> {
  const nodes = await listNodes(kube);
  return nodes.filter((node) => names.includes(node.metadata.name));
}

/** The merge patch that cordons a node, or lifts the cordon. */
export function cordonPatch(cordoned: boolean): object {
  return {
    metadata: { annotations: { [drainedAnnotation]: cordoned ? "true" : null } },
    spec: { unschedulable: cordoned ? true : null },
  };
}

async function setCordon(kube: KubeClient, node: ListedNode, cordoned: boolean): Promise<void> {
  // An autoscaler may have removed the node since it was listed.
  await unlessGone(kube.call("PATCH", `/api/v1/nodes/${node.metadata.name}`, cordonPatch(cordoned)));
}

/** Lets pods back on those of these nodes that Keelyard cordoned. */
export async function liftOwnCordons(kube: KubeClient, names: readonly string[]): Promise<void> {
  for (const node of await findNodes(kube, names)) {
    if (node.metadata.annotations?.[drainedAnnotation]) await setCordon(kube, node, false);
  }
}

function needsEviction({ metadata, status }: Pod): boolean {
  const isMirror = metadata.annotations?.["kubernetes.io/config.mirror"] !== undefined;
  const isDaemon = metadata.ownerReferences?.some(({ kind }) => kind === "DaemonSet");
  return !isMirror && !isDaemon && status?.phase !== "Succeeded" && status?.phase !== "Failed";
}

/** Gives the reason if the eviction is refused for now. */
async function evict(kube: KubeClient, pod: Pod): Promise<string | undefined> {
  const { name, namespace, deletionTimestamp } = pod.metadata;
  if (deletionTimestamp) return undefined;
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } };
  try {
    await kube.call("POST", `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction);
    return undefined;
  } catch (thrown) {
    if (!(thrown instanceof KubeError)) throw thrown;
    if (thrown.status === 404) return undefined;
    // 429: its disruption budget is used up. 500: it has more than one budget.
    const isOverBudget = thrown.status === 429 || thrown.status === 500;
    const isNamespaceEnding = thrown.status === 403 && thrown.message.includes("is being terminated");
    if (isOverBudget || isNamespaceEnding) return thrown.message;
    throw thrown;
  }
}

/** Asks for the eviction of each pod of a node, and lists those that the drain must still wait for. */
async function evictPods(kube: KubeClient, node: ListedNode): Promise<string[]> {
  const { name, ready } = nodeStateOf(node);
  const pods = await kube.list<Pod>(`/api/v1/pods?fieldSelector=spec.nodeName%3D${name}`);
  const blockers: string[] = [];
  for (const pod of pods.filter(needsEviction)) {
    const podName = `${pod.metadata.namespace}/${pod.metadata.name}`;
    const refusal = await evict(kube, pod);
    if (refusal) blockers.push(`${podName}: ${refusal}`);
    // Only a kubelet ends a pod, so a node that is not Ready may never become empty.
    else if (ready) blockers.push(`${podName} has not ended`);
  }
  return blockers;
}

/**
 * Moves the pods off these nodes, within their disruption budgets. All are cordoned first, so that no pod moves from
 * one of them to another. On success it gives an empty list, and the nodes stay cordoned. Otherwise it lifts its own
 * cordons, and gives what still blocked when the time was up.
 */
export async function drainNodes(kube: KubeClient, names: readonly string[], polling: Polling): Promise<string[]> {
  async function cordonAndEvict(): Promise<string[]> {
    const nodes = await findNodes(kube, names);
    for (const node of nodes) {
      if (!node.spec?.unschedulable) await setCordon(kube, node, true);
    }
    const blockers: string[] = [];
    for (const node of nodes) blockers.push(...(await evictPods(kube, node)));
    return blockers;
  }

  let blockers: string[];
  try {
    blockers = await pollCluster(cordonAndEvict, polling);
  } catch (thrown) {
    // The first error is the one to report. If this fails too, the annotation lets a later run lift the cordons.
    await liftOwnCordons(kube, names).catch(() => undefined);
    throw thrown;
  }
  if (blockers.length > 0) await liftOwnCordons(kube, names);
  return blockers;
}

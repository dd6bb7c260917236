import { error } from "../../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../../diagnostics/failure.ts";
import { lackingAfter, type Patience } from "../../../../engine/patience.ts";
import { type KubeClient, KubeError } from "../../../../kubernetes/client.ts";
import type { LiveMachine } from "../live-machines.ts";
import { approveRequests } from "./approval.ts";

interface Node {
  metadata: { name: string; creationTimestamp: string };
  status?: { conditions?: { type: string; status: string }[] };
}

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

/** Kubernetes forgets an approved request after an hour. */
const requestLifeMs = 3_600_000;
const clockSkewMs = 60_000;

const createdAt = (node: Node): number => Date.parse(node.metadata.creationTimestamp);

function nodeOf(nodes: readonly Node[], machine: LiveMachine): Node | undefined {
  return nodes.find(({ metadata }) => machine.hostNames.includes(metadata.name));
}

function isReady(node: Node): boolean {
  return node.status?.conditions?.some(({ type, status }) => type === "Ready" && status === "True") ?? false;
}

/** The API servers restart several times during an install, and another approver may get there first. */
export function patiently(look: () => Promise<string[]>): () => Promise<string[]> {
  return () =>
    look().catch((thrown: unknown) => {
      if (thrown instanceof KubeError && thrown.status !== 401 && thrown.status !== 403) return [thrown.message];
      throw thrown;
    });
}

/** Deletes the machine's Node, if it has one. */
export async function forgetNode(kube: KubeClient, machine: LiveMachine): Promise<void> {
  const node = nodeOf(await kube.list<Node>("/api/v1/nodes"), machine);
  await deleteNode(kube, node);
}

async function deleteNode(kube: KubeClient, node: Node | undefined): Promise<void> {
  if (!node) return;
  await kube.call("DELETE", `/api/v1/nodes/${node.metadata.name}`).catch((thrown: unknown) => {
    if (!(thrown instanceof KubeError && thrown.status === 404)) throw thrown;
  });
}

/** Approves the requests of all `machines`, until each of `workers` has both certificates and is Ready. */
export async function joinNodes(
  kube: KubeClient,
  { machines, workers }: { machines: readonly LiveMachine[]; workers: readonly LiveMachine[] },
  patience: Patience,
): Promise<void> {
  const look = async (): Promise<string[]> => {
    const all = await kube.list<Node>("/api/v1/nodes");
    // A Node older than its machine was left by an earlier one of that name, and would keep this one out.
    const isLeftOver = (node: Node): boolean =>
      workers.some((worker) => nodeOf([node], worker) && createdAt(node) < worker.createdAt - clockSkewMs);
    for (const node of all.filter(isLeftOver)) await deleteNode(kube, node);
    const nodes = all.filter((node) => !isLeftOver(node));
    const names = nodes.map(({ metadata }) => metadata.name);
    const { serving, objections } = await approveRequests(kube, machines, names);
    const late = workers.flatMap((worker) => {
      const node = nodeOf(nodes, worker);
      if (!node) return `${worker.name} has not joined`;
      // An older worker's health is not this run's to wait for.
      if (Date.now() - createdAt(node) > requestLifeMs) return [];
      if (!serving.has(worker.name)) return `${worker.name} has no serving certificate`;
      return isReady(node) ? [] : `${worker.name} is not Ready`;
    });
    return late.length > 0 ? [...late, ...objections] : [];
  };
  const lacking = await lackingAfter(patience, patiently(look));
  if (lacking.length === 0) return;
  throw new KeelyardError(
    error("openshift-timeout", "not every worker joined the cluster in time", {
      notes: lacking.slice(0, 12),
      hint: "`gcloud compute instances get-serial-port-output` shows how far one got; apply again to go on waiting, with --replace CLUSTER/POOL-N to rebuild it",
    }),
  );
}

function isEvictable({ metadata, status }: Pod): boolean {
  const isMirror = metadata.annotations?.["kubernetes.io/config.mirror"] !== undefined;
  const isDaemon = metadata.ownerReferences?.some(({ kind }) => kind === "DaemonSet");
  return !isMirror && !isDaemon && status?.phase !== "Succeeded" && status?.phase !== "Failed";
}

async function evict(kube: KubeClient, { metadata: { name, namespace, deletionTimestamp } }: Pod): Promise<string> {
  const eviction = { apiVersion: "policy/v1", kind: "Eviction", metadata: { name, namespace } };
  try {
    if (!deletionTimestamp) await kube.call("POST", `/api/v1/namespaces/${namespace}/pods/${name}/eviction`, eviction);
    return `${namespace}/${name} has not ended`;
  } catch (thrown) {
    if (thrown instanceof KubeError && [404, 429].includes(thrown.status))
      return `${namespace}/${name}: ${thrown.message}`;
    throw thrown;
  }
}

/** Moves the pods off a machine's node, within their disruption budgets. If that fails, the node takes pods again. */
export async function drainNode(kube: KubeClient, machine: LiveMachine, patience: Patience): Promise<void> {
  const node = nodeOf(await kube.list<Node>("/api/v1/nodes"), machine);
  // Only a kubelet ends a pod, so a dead node never empties.
  if (!node || !isReady(node)) return;
  const { name } = node.metadata;
  await kube.call("PATCH", `/api/v1/nodes/${name}`, { spec: { unschedulable: true } });
  const look = async (): Promise<string[]> => {
    const pods = await kube.list<Pod>(`/api/v1/pods?fieldSelector=spec.nodeName%3D${name}`);
    return Promise.all(pods.filter(isEvictable).map((pod) => evict(kube, pod)));
  };
  const lacking = await lackingAfter(patience, patiently(look));
  if (lacking.length === 0) return;
  await kube.call("PATCH", `/api/v1/nodes/${name}`, { spec: { unschedulable: null } });
  throw new KeelyardError(
    error("openshift-timeout", `${machine.name} could not be drained, so it stays`, {
      notes: lacking.slice(0, 12),
      hint: "make room for those pods elsewhere, or loosen their disruption budget, then apply again",
    }),
  );
}

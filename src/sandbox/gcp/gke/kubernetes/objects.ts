import { z } from "zod";
import { defineTable, type Scene } from "../../../frame/emulator.ts";
import { defineEvent } from "../../../frame/events.ts";
import { merged } from "../../api.ts";
import { type ClusterRow, clusters, healthOf, type Pool } from "../model.ts";
import { nodeNames } from "../nodes.ts";

interface Taint {
  key: string;
  value?: string;
  effect: string;
}

/** The part of a Node that a client may change. */
interface NodeEdits {
  metadata?: { labels?: Record<string, string>; annotations?: Record<string, string> };
  spec?: { unschedulable?: boolean; taints?: Taint[] };
}

export interface Node {
  metadata: { name: string; labels: Record<string, string>; annotations?: Record<string, string> };
  spec: { providerID: string; unschedulable?: boolean; taints?: Taint[] };
  status: {
    conditions: { type: string; status: string; reason: string; message: string }[];
    nodeInfo: { kubeletVersion: string };
  };
}

/** A Deployment, with its PodDisruptionBudget if `minAvailable` is given. */
export const workloadSchema = z.strictObject({
  name: z.string().min(1),
  namespace: z.string().min(1).default("default"),
  replicas: z.int().min(0).max(1000),
  minAvailable: z.int().min(0).optional(),
  nodeSelector: z.record(z.string(), z.string()).default({}),
  /** The keys of the taints that its pods tolerate. */
  tolerations: z.array(z.string()).default([]),
  /** How many of its pods fit on one node. */
  podsPerNode: z.int().positive().default(110),
  /** How long a pod takes to start once it has a node. */
  startSeconds: z.number().min(0).default(0),
});

export interface Pod {
  name: string;
  node?: string;
  started: boolean;
}

export interface Workload extends z.output<typeof workloadSchema> {
  pods: Pod[];
  podsCreated: number;
  fewestRunning: number;
  /** How many pods went with their node, without an eviction. */
  killed: number;
}

/** What a cluster's API server holds, beyond what follows from its node pools. */
interface ClusterObjects {
  nodeEdits: Record<string, NodeEdits>;
  workloads: Workload[];
  fewestReadyNodes: number;
}

/** By the cluster's path. */
export const clusterObjects = defineTable<ClusterObjects>("gcp/kubernetes");

/** A copy. */
export function objectsOf(scene: Scene, row: ClusterRow): ClusterObjects {
  return clusterObjects(scene).get(row.path) ?? { nodeEdits: {}, workloads: [], fewestReadyNodes: 0 };
}

/** The worst case: nodes register only once their creation has succeeded, and go as soon as their deletion starts. */
function hasNodes(row: ClusterRow, pool: Pool): boolean {
  const isGoing = row.running.some((each) => each.deletes && (each.pool ?? pool.name) === pool.name);
  const hasFailed = pool.statusMessage !== undefined;
  return pool.status !== "PROVISIONING" && !hasFailed && !isGoing;
}

const taintEffects: Record<string, string> = {
  NO_SCHEDULE: "NoSchedule",
  PREFER_NO_SCHEDULE: "PreferNoSchedule",
  NO_EXECUTE: "NoExecute",
};

function taintsOf({ config }: Pool): Taint[] | undefined {
  const taints = config.taints as Taint[] | undefined;
  return taints?.map((taint) => ({ ...taint, effect: taintEffects[taint.effect] ?? taint.effect }));
}

export function nodesOf(scene: Scene, row: ClusterRow, { nodeEdits }: ClusterObjects): Node[] {
  const ready = healthOf(scene, row).healthy
    ? { status: "True", reason: "KubeletReady", message: "kubelet is posting ready status" }
    : { status: "Unknown", reason: "NodeStatusUnknown", message: "Kubelet stopped posting node status." };
  return nodeNames(row)
    .filter(({ pool }) => hasNodes(row, pool))
    .map(({ name, zone, pool }) => {
      const labels = {
        ...(pool.config.labels as object),
        ...(pool.config.spot === true && { "cloud.google.com/gke-spot": "true" }),
        "cloud.google.com/gke-nodepool": pool.name,
        "topology.kubernetes.io/zone": zone,
        "kubernetes.io/hostname": name,
      };
      const node: Node = {
        metadata: { name, labels },
        spec: { providerID: `gce://${row.project}/${zone}/${name}`, taints: taintsOf(pool) },
        status: { conditions: [{ type: "Ready", ...ready }], nodeInfo: { kubeletVersion: `v${pool.version}` } },
      };
      return merged(node, nodeEdits[name]);
    });
}

export function isReady(node: Node): boolean {
  return node.status.conditions.some(({ type, status }) => type === "Ready" && status === "True");
}

/** The pods that have started, on nodes that are Ready. */
export function runningPods(workload: Workload, nodes: Node[]): Pod[] {
  const ready = new Set(nodes.filter(isReady).map((node) => node.metadata.name));
  return workload.pods.filter((pod) => pod.started && ready.has(pod.node ?? ""));
}

function admits(node: Node, { nodeSelector, tolerations }: Workload): boolean {
  const isSelected = Object.entries(nodeSelector).every(([key, value]) => node.metadata.labels[key] === value);
  const taints = node.spec.taints ?? [];
  const isTolerated = taints.every(({ key, effect }) => effect === "PreferNoSchedule" || tolerations.includes(key));
  return isReady(node) && !node.spec.unschedulable && isSelected && isTolerated;
}

function emptiestNode(workload: Workload, nodes: Node[]): string | undefined {
  const load = (name: string): number => workload.pods.filter((pod) => pod.node === name).length;
  return nodes
    .filter((node) => admits(node, workload))
    .map((node) => node.metadata.name)
    .filter((name) => load(name) < workload.podsPerNode)
    .sort((a, b) => load(a) - load(b))[0];
}

function schedule(scene: Scene, row: ClusterRow, workload: Workload, nodes: Node[]): void {
  while (workload.pods.length < workload.replicas) {
    workload.podsCreated += 1;
    workload.pods.push({ name: `${workload.name}-${workload.podsCreated}`, started: false });
  }
  for (const pod of workload.pods.filter((each) => each.node === undefined)) {
    pod.node = emptiestNode(workload, nodes);
    if (pod.node === undefined) return;
    podStarts.after(scene, workload.startSeconds, { cluster: row.path, namespace: workload.namespace, pod: pod.name });
  }
}

/** Does the work of Kubernetes' controllers, and stores the result. Call it whenever nodes or pods may have changed. */
export function reconcile(scene: Scene, row: ClusterRow, objects: ClusterObjects = objectsOf(scene, row)): void {
  const nodes = nodesOf(scene, row, objects);
  const names = new Set(nodes.map((node) => node.metadata.name));
  objects.nodeEdits = Object.fromEntries(Object.entries(objects.nodeEdits).filter(([name]) => names.has(name)));
  objects.fewestReadyNodes = Math.min(objects.fewestReadyNodes, nodes.filter(isReady).length);
  for (const workload of objects.workloads) {
    const survivors = workload.pods.filter((pod) => pod.node === undefined || names.has(pod.node));
    workload.killed += workload.pods.length - survivors.length;
    workload.pods = survivors;
    workload.fewestRunning = Math.min(workload.fewestRunning, runningPods(workload, nodes).length);
    schedule(scene, row, workload, nodes);
  }
  clusterObjects(scene).set(row.path, objects);
}

/** Stores a cluster, and lets its pods follow its nodes. */
export function saveCluster(scene: Scene, row: ClusterRow): void {
  clusters(scene).set(row.path, row);
  reconcile(scene, row);
}

export const podStarts = defineEvent<{ cluster: string; namespace: string; pod: string }>(
  "gcp/pod-starts",
  (scene, start) => {
    const objects = clusterObjects(scene).get(start.cluster);
    const pod = objects?.workloads
      .filter(({ namespace }) => namespace === start.namespace)
      .flatMap(({ pods }) => pods)
      .find(({ name }) => name === start.pod);
    if (!objects || !pod) return;
    pod.started = true;
    clusterObjects(scene).set(start.cluster, objects);
  },
);

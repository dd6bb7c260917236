import type { Scene } from "../../../frame/emulator.ts";
import { defineEvent } from "../../../frame/events.ts";
import { type ClusterRow, clusters } from "../model.ts";
import {
  type ClusterObjects,
  clusterObjects,
  isReady,
  type Node,
  nodesOf,
  objectsOf,
  runningPods,
  type Workload,
} from "./objects.ts";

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
  clusterObjects(scene.world).set(row.path, objects);
}

/** Stores a cluster, and lets its pods follow its nodes. */
export function saveCluster(scene: Scene, row: ClusterRow): void {
  clusters(scene.world).set(row.path, row);
  reconcile(scene, row);
}

export const podStarts = defineEvent<{ cluster: string; namespace: string; pod: string }>(
  "gcp/pod-starts",
  ({ world }, start) => {
    const objects = clusterObjects(world).get(start.cluster);
    const pod = objects?.workloads
      .filter(({ namespace }) => namespace === start.namespace)
      .flatMap(({ pods }) => pods)
      .find(({ name }) => name === start.pod);
    if (!objects || !pod) return;
    pod.started = true;
    clusterObjects(world).set(start.cluster, objects);
  },
);

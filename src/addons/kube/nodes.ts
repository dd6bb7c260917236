import { type ListedNode, type NodeState, nodeStateOf } from "../../engine/node-state.ts";
import type { KubeClient } from "./client.ts";

export async function nodeStates(kube: KubeClient): Promise<NodeState[]> {
  return (await kube.list<ListedNode>("/api/v1/nodes")).map(nodeStateOf);
}

/** Whether at least `least` nodes exist and all are Ready, with a line that says so or names those that are not. */
export async function nodesReady(kube: KubeClient, least = 1): Promise<{ ready: boolean; detail: string }> {
  const nodes = await nodeStates(kube);
  const late = nodes.filter((node) => !node.ready);
  const count = `${nodes.length - late.length} of ${Math.max(nodes.length, least)} nodes are Ready`;
  const reasons = late.slice(0, 3).map((node) => `${node.name}: ${node.reason}`);
  return { ready: late.length === 0 && nodes.length >= least, detail: [count, ...reasons].join("; ") };
}

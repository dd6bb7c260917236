import type { Polling } from "../../../../base/poll.ts";
import { error } from "../../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../../diagnostics/failure.ts";
import { type KubeClient, KubeError } from "../../../../kubernetes/client.ts";
import { drainNodes, pollCluster } from "../../../../kubernetes/drain.ts";
import type { LiveMachine } from "../live-machines.ts";
import { approveRequests } from "./approval.ts";

interface Node {
  metadata: { name: string; creationTimestamp: string };
  status?: { conditions?: { type: string; status: string }[] };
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
  polling: Polling,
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
  const lacking = await pollCluster(look, polling);
  if (lacking.length === 0) return;
  throw new KeelyardError(
    error("openshift-timeout", "not every worker joined the cluster in time", {
      notes: lacking.slice(0, 12),
      hint: "`gcloud compute instances get-serial-port-output` shows how far one got; apply again to go on waiting, with --replace CLUSTER/POOL-N to rebuild it",
    }),
  );
}

/** Moves the pods off these machines, within their disruption budgets. If that fails, they take pods again. */
export async function drainMachines(
  kube: KubeClient,
  machines: readonly LiveMachine[],
  polling: Polling,
): Promise<void> {
  const blockers = await drainNodes(
    kube,
    machines.flatMap(({ hostNames }) => hostNames),
    polling,
  );
  if (blockers.length === 0) return;
  throw new KeelyardError(
    error(
      "openshift-timeout",
      `${machines.map(({ name }) => name).join(", ")} could not be drained, so no machine was deleted`,
      {
        notes: blockers.slice(0, 12),
        hint: "make room for those pods elsewhere, or loosen their disruption budget, then apply again",
      },
    ),
  );
}

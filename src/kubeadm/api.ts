import { pollUntilNone } from "../base/poll.ts";
import { compareVersions } from "../base/versions.ts";
import { type KeelyardError, keelyardError } from "../diagnostics/failure.ts";
import { cordonPatch, drainedAnnotation } from "../kubernetes/drain.ts";
import { type ListedNode, nodeStateOf } from "../kubernetes/nodes.ts";
import type { Cluster, KubeNode } from "./cluster.ts";
import { type Host, lastLines } from "./host.ts";
import { LeaseWatch, type ListedLease, leasesPath } from "./leases.ts";
import { retryFor, type Script, sh } from "./ssh/script.ts";

/** kubectl against a control plane's own API server, which answers even while the shared address is moving. */
export function kubectl(host: Host, timeout = "20s"): Script {
  return sh`kubectl --kubeconfig /etc/kubernetes/admin.conf --server ${`https://${host.nodeAddress}:6443`} --request-timeout ${timeout}`;
}

function nodeOf(node: ListedNode): KubeNode {
  const { annotations = {} } = node.metadata;
  const drained = annotations[drainedAnnotation] !== undefined;
  return { ...nodeStateOf(node), drained, annotations, taints: node.spec?.taints ?? [] };
}

/** Lists objects through the best control plane that answers, which becomes the leader. */
async function listItems<Item>(cluster: Cluster, path: string, avoiding?: Host): Promise<Item[] | undefined> {
  const going = (host: Host): number => Number(host === avoiding) * 2 + Number(host.leaving || Boolean(host.rebuild));
  const candidates = cluster.joinedControlPlanes
    .filter((host) => host.facts)
    .sort(
      (one, other) => going(one) - going(other) || compareVersions(other.done.version ?? "", one.done.version ?? ""),
    );
  cluster.apiFailures = [];
  for (const host of candidates) {
    // Without --raw, kubectl writes a cache to root's home, and a plan must write nothing.
    const { code, stdout, stderr } = await host.attempt(sh`${kubectl(host)} get --raw ${path}`);
    if (code !== 0) {
      cluster.apiFailures.push(`${host.name}: ${lastLines(stderr, 1).join()}`);
      continue;
    }
    cluster.leader = host;
    return (JSON.parse(stdout.toString()) as { items: Item[] }).items;
  }
  cluster.leader = undefined;
  return undefined;
}

export async function readNodes(cluster: Cluster, avoiding?: Host): Promise<Map<string, KubeNode> | undefined> {
  const items = await listItems<ListedNode>(cluster, "/api/v1/nodes", avoiding);
  cluster.nodes = items && new Map(items.map((item) => [item.metadata.name, nodeOf(item)]));
  return cluster.nodes;
}

/** Polls a check that lists what it still waits for, and gives what is left when the time is up. */
export function waitFor(
  { run, settings }: Cluster,
  check: () => Promise<string[]>,
  timeoutMs = settings.timeouts.ready,
): Promise<string[]> {
  return pollUntilNone(check, { signal: run.signal, timeoutMs, intervalMs: 2000 });
}

export function apiDown({ name, desired, joinedControlPlanes, apiFailures }: Cluster): KeelyardError {
  const sshFailures = joinedControlPlanes.flatMap((host) => host.failure ?? []).map(({ message }) => message);
  const lost = desired.disposable ? "delete their VMs, apply, and run" : "list others in their place, and run";
  return keelyardError("control-plane-down", `no API server of ${name} answers`, {
    cluster: name,
    notes: [...sshFailures, ...apiFailures],
    hint: `start its control planes; after a year without an upgrade run \`keelyard renew-certs ${name}\`; if most are lost for good, ${lost} \`keelyard restore ${name}\``,
  });
}

/** A control plane whose API server answers, waited for if need be. */
export async function findLeader(cluster: Cluster, avoiding?: Host): Promise<Host> {
  const check = async (): Promise<string[]> => ((await readNodes(cluster, avoiding)) ? [] : ["no answer"]);
  if (cluster.joinedControlPlanes.some((host) => host.facts)) await waitFor(cluster, check);
  if (!cluster.leader) throw apiDown(cluster);
  return cluster.leader;
}

/** Runs a kubectl command that is safe to repeat, through the leader. */
export async function callApi(cluster: Cluster, what: string, words: Script): Promise<string> {
  const leader = cluster.leader ?? (await findLeader(cluster));
  return String(await leader.ask(what, retryFor(60_000, sh`${kubectl(leader)} ${words}`)));
}

/** The version that a joining control plane gets. Half-way through an upgrade it is the new one. */
export function clusterVersion({ joinedControlPlanes, settings }: Cluster): string {
  const versions = joinedControlPlanes.map((host) => host.facts?.apiVersion ?? host.done.version ?? "");
  return versions.sort(compareVersions).at(-1) ?? settings.version;
}

export function hasPodNetwork({ hosts }: Cluster): boolean {
  return hosts.some((host) => host.joined && host.facts?.hasPodNetwork);
}

export function lacksNetwork({ reason }: KubeNode): boolean {
  return reason?.includes("NetworkReady=false") ?? false;
}

/** The health gate. Until a pod network is installed no node can be Ready, and that alone holds nothing up. */
export async function awaitNodes(cluster: Cluster, hosts: readonly Host[], version?: string): Promise<void> {
  const networked = hasPodNetwork(cluster);
  const watch = new LeaseWatch();
  const problemOf = (host: Host, node: KubeNode | undefined, lease: ListedLease | undefined): string | undefined => {
    if (!node) return "it has not registered";
    if (version && node.version !== version) return `its kubelet is still at ${node.version}`;
    if (!node.ready) return !networked && lacksNetwork(node) ? undefined : node.reason;
    return lease && watch.isCurrent(lease, host.now()) ? undefined : "its kubelet has not renewed its lease";
  };
  const check = async (): Promise<string[]> => {
    // In this order, a node that was marked as not Ready before its renewal is seen as such.
    const leases = await listItems<ListedLease>(cluster, leasesPath);
    const nodes = leases && (await readNodes(cluster));
    if (!leases || !nodes) return ["no API server answers", ...cluster.apiFailures];
    return hosts.flatMap((host) => {
      const { nodeName } = host;
      const lease = leases.find(({ metadata }) => metadata.name === nodeName);
      const problem = problemOf(host, nodes.get(nodeName), lease);
      return problem ? `${nodeName}: ${problem}` : [];
    });
  };
  const problems = await waitFor(cluster, check);
  if (problems.length === 0) return;
  throw keelyardError("node-not-ready", `nodes of ${cluster.name} did not become Ready in time`, {
    notes: problems.slice(0, 10),
    hint: "see `journalctl -u kubelet` on them, then apply again; `timeouts.ready` sets how long to wait",
  });
}

/** For work that restarts a control plane's API server. A node that was not Ready before does not fail it. */
export async function restartAndAwaitNode(cluster: Cluster, host: Host, restart: () => Promise<void>): Promise<void> {
  const wasReady = cluster.nodes?.get(host.nodeName)?.ready;
  await restart();
  if (wasReady) await awaitNodes(cluster, [host]);
}

/** Lets pods back on a node, unless it was someone else who cordoned it. */
export async function undrain(cluster: Cluster, nodeName: string): Promise<void> {
  await findLeader(cluster);
  const node = cluster.nodes?.get(nodeName);
  if (!node?.drained) return;
  await cordon(cluster, nodeName, false);
  node.drained = false;
}

async function cordon(cluster: Cluster, nodeName: string, cordoned: boolean): Promise<void> {
  const patch = JSON.stringify(cordonPatch(cordoned));
  await callApi(cluster, `cordoning ${nodeName}`, sh`patch node ${nodeName} --type merge -p ${patch}`);
}

/** kubectl repeats each refusal every few seconds, and ends with lines that say only that the time is up. */
function reasonsIn(output: string): string[] {
  const lines = lastLines(output, 1000);
  const refusals = lines.filter((line) => /will retry|cannot delete/.test(line));
  return (refusals.length > 0 ? refusals : lines).slice(-6);
}

/** Evicts a node's pods within their disruption budgets. If that can't be done, the node goes back into service. */
export async function drain(cluster: Cluster, host: Host, nodeName = host.nodeName): Promise<void> {
  const leader = await findLeader(cluster, host);
  const node = cluster.nodes?.get(nodeName);
  // Pods have nowhere to go from the only node, and on a dead one nothing would ever confirm that they have ended.
  if (!node || cluster.nodes?.size === 1 || (!node.ready && !host.facts?.kubeletRuns)) return;
  if (!node.cordoned) await cordon(cluster, nodeName, true);
  const { drain: options, timeouts } = cluster.settings;
  const deadline = Date.now() + timeouts.drain;
  let output = "";
  const evict = async (): Promise<string[]> => {
    const seconds = Math.max(5, Math.ceil((deadline - Date.now()) / 1000));
    const { code, stderr } = await leader.attempt(
      sh`${kubectl(leader, "0")} drain ${nodeName} --ignore-daemonsets --delete-emptydir-data --timeout ${seconds}s \\
        ${options.force && "--force"} ${!host.joined || !host.facts ? sh`--skip-wait-for-delete-timeout 45` : undefined}`,
    );
    output = code === 0 ? "" : stderr || "kubectl gave no reason";
    return output && !output.includes("declare no controller") ? [output] : [];
  };
  await waitFor(cluster, evict, timeouts.drain);
  if (!output) return;
  await undrain(cluster, nodeName);
  throw keelyardError("drain-blocked", `${nodeName} could not be drained, and is back in service`, {
    notes: reasonsIn(output),
    hint: output.includes("declare no controller")
      ? "nothing would bring these pods back: delete them, or set `drain.force: true`"
      : "make room for its pods elsewhere or ease their disruption budget; `timeouts.drain` sets how long to wait",
  });
}

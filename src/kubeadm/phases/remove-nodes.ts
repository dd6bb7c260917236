import { type Diagnostic, warning } from "../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../diagnostics/failure.ts";
import { awaitNodes, callApi, drain, findLeader } from "../api.ts";
import { lastControlPlane } from "../checks/change.ts";
import type { Cluster, Phase } from "../cluster.ts";
import { kubeVipManifest } from "../config/documents.ts";
import { apiServerManifest, etcdFunctions } from "../config/host-files.ts";
import type { Host } from "../host.ts";
import { markerFolder } from "../markers.ts";
import { guardQuorum, type Member, removeMember } from "../quorum.ts";
import { podFunctions, resetNode } from "../scripts/kubeadm.ts";
import { sh } from "../ssh/script.ts";
import { undoAllItems } from "./configure-nodes.ts";

/** Hands the virtual IP and the API's clients to the others, while its etcd member still votes. */
async function stepDown(host: Host): Promise<void> {
  await host.change(
    "stopping the API server",
    sh`${podFunctions}
      rm -f ${markerFolder}/version ${kubeVipManifest} ${apiServerManifest}
      gone() { [ -z "$(running kube-vip)$(running kube-apiserver)" ]; }
      for _ in $(seq 45); do if gone; then break; fi; sleep 1; done`,
  );
}

/** An election would stop all writes for a moment. The command fails, and does nothing, on a follower. */
async function passLeadership(host: Host, member: Member, heir: Host): Promise<void> {
  await host.attempt(sh`${etcdFunctions}
    heir=$(etcdctl member list | awk -F', ' -v name=${heir.nodeName} -v own=${member.id} '$3 == name && $1 != own { print $1 }')
    etcdctl move-leader "$heir"`);
}

/** A machine that is to join again keeps its files and packages. */
export async function reset(cluster: Cluster, host: Host, leavesForGood = host.leaving): Promise<void> {
  await host.change("kubeadm reset", resetNode(cluster.desired));
  host.done = {};
  if (leavesForGood) await undoAllItems(cluster, host);
  // kubeadm empties some of its folders.
  for (const receipt of host.receipts)
    receipt.changed ||= /^\/(etc\/kubernetes|var\/lib\/kubelet)\//.test(receipt.name);
  if (!host.facts) return;
  host.facts.occupied = false;
  host.facts.encryption = undefined;
  host.facts.hostKeyPolicy &&= "replaced";
}

async function leave(cluster: Cluster, host: Host, reachable: boolean): Promise<void> {
  const { role, nodeName = host.nodeName } = host.recorded ?? host.placed;
  const isControlPlane = role === "controlPlane";
  if (cluster.joinedControlPlanes.every((other) => other === host)) throw new KeelyardError(lastControlPlane(cluster));
  if (isControlPlane) await guardQuorum(cluster, host, "removal");
  if (host.joined) await drain(cluster, host, nodeName);
  // The drain may have taken minutes.
  const member = isControlPlane ? await guardQuorum(cluster, host, "removal") : undefined;
  host.done = {};
  const leader = await findLeader(cluster);
  if (reachable && member?.healthy) {
    await stepDown(host);
    await passLeadership(host, member, leader);
  }
  if (member) await removeMember(leader, member);
  if (reachable) await reset(cluster, host);
  // Only now, since a kubelet that still ran would register it again.
  await callApi(cluster, `deleting the Node ${nodeName}`, sh`delete node ${nodeName} --ignore-not-found`);
  cluster.nodes?.delete(nodeName);
}

/**
 * Takes what a machine was out of the cluster: its pods, its etcd member and its Node. The machine may be dead, blank
 * or half joined. It is reset if it answers and is still ours.
 */
export async function retire(cluster: Cluster, host: Host): Promise<void> {
  const reachable = host.facts !== undefined && !host.foreign;
  if (cluster.joinedControlPlanes.length > 0) await leave(cluster, host, reachable);
  else if (reachable) await reset(cluster, host);
  await cluster.updateState((state) => delete state.machines[host.name]);
  host.recorded = undefined;
  if (!host.leaving) return;
  cluster.hosts = cluster.hosts.filter((other) => other !== host);
  await cluster.hostKeys.forget(host.name);
  if (!reachable && !cluster.desired.disposable) cluster.warnings.push(notReset(host));
}

export function notReset(host: Host): Diagnostic {
  const why = host.foreign ? "it is in another cluster now" : "it does not answer";
  return warning("host-not-reset", `${host.name} has left the cluster without being reset: ${why}`, {
    hint: host.foreign
      ? undefined
      : "before it is used again, run `kubeadm reset` on it: it still holds the cluster's keys",
  });
}

async function retireInTurn(cluster: Cluster, hosts: Host[]): Promise<void> {
  for (const host of hosts) {
    cluster.say(`taking ${host.name} out of the cluster`);
    await retire(cluster, host);
  }
}

function recordedNodes({ hosts }: Cluster): Host[] {
  return hosts.filter(({ recorded }) => recorded && recorded.role !== "nfs");
}

/** A dead or half-joined member would block the next join to etcd (kubernetes#100677), so those go first. */
export const clearLostNodes: Phase = {
  title: "take out dead, half-joined and replaced nodes",
  hosts(cluster) {
    const lost = recordedNodes(cluster).filter((host) => !host.joined || (host.leaving && host.failure));
    return [...lost, ...recordedNodes(cluster).filter((host) => host.rebuild && !lost.includes(host))];
  },
  run: retireInTurn,
};

export const removeControlPlanes: Phase = {
  title: "remove control planes",
  hosts: (cluster) => recordedNodes(cluster).filter((host) => host.leaving && host.isControlPlane),
  async run(cluster, hosts) {
    const newcomers = cluster.controlPlanes.filter((host) => !host.undisturbed);
    await awaitNodes(cluster, newcomers);
    await retireInTurn(cluster, hosts);
  },
};

export const removeWorkers: Phase = {
  title: "drain and remove workers",
  hosts: (cluster) => recordedNodes(cluster).filter((host) => host.leaving && !host.isControlPlane),
  run: retireInTurn,
};

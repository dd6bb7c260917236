import { awaitNodes } from "../api.ts";
import type { Cluster } from "../cluster.ts";
import type { Host } from "../host.ts";
import type { Phase } from "../phase.ts";
import { retire } from "../retire.ts";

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

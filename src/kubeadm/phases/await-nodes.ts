import { awaitNodes, findLeader, undrain } from "../api.ts";
import type { Phase } from "../cluster.ts";
import { awaitServices } from "../system-pods.ts";

/** A node that this run did not touch does not fail it. If such a node is not Ready, the plan warns of it. */
export const awaitNewNodes: Phase = {
  title: "wait for the nodes",
  hosts: ({ members }) => members.filter((host) => !host.undisturbed),
  run: (cluster, hosts) => awaitNodes(cluster, hosts),
};

/** For a run that was cut short between a drain and its end. */
export const resumeNodes: Phase = {
  title: "let pods back on drained nodes",
  hosts: ({ members, nodes }) => members.filter((host) => nodes?.get(host.nodeName)?.drained),
  async run(cluster, hosts) {
    await findLeader(cluster);
    await awaitNodes(cluster, hosts);
    for (const host of hosts) await undrain(cluster, host.nodeName);
  },
};

export const awaitSystemServices: Phase = {
  title: "wait for DNS, kube-proxy and the pod network",
  hosts: ({ controlPlanes }) => controlPlanes,
  run: (cluster) => awaitServices(cluster),
};

import { clusterVersion } from "../api.ts";
import { type Phase, recordOf } from "../cluster.ts";
import { cloudInitFile, ownerFile, ownHeader } from "../config/host-files.ts";
import { ownerOf } from "../owner.ts";
import { installNode, restartKubelet } from "../scripts/runtime.ts";
import { putFile } from "../ssh/script.ts";

/** A kubelet registers its Node only as it starts, so a restart also brings back a Node that was deleted. */
export const startKubelets: Phase = {
  title: "start kubelet",
  hosts: ({ members, nodes }) =>
    members.filter(
      (host) =>
        host.joined && !host.rebuild && (host.facts?.kubeletRuns === false || nodes?.has(host.nodeName) === false),
    ),
  run: (cluster, hosts) =>
    cluster.each(hosts, (host) => host.change("starting kubelet", restartKubelet(cluster.settings))),
};

/** Marks each machine as ours, first in the record and then on the machine, before anything else is done to it. */
export const claimHosts: Phase = {
  title: "mark the machines",
  hosts: ({ hosts }) => hosts.filter((host) => !host.leaving && (!host.recorded || (!host.joined && host.isNode))),
  async run(cluster, hosts) {
    for (const host of hosts) host.recorded = { ...recordOf(cluster, host), labels: {}, stamps: { ...host.done } };
    await cluster.updateState(({ machines }) => {
      for (const { name, recorded } of hosts) if (recorded) machines[name] = structuredClone(recorded);
    });
    const owner = JSON.stringify(ownerOf(cluster.run, cluster.declared));
    const nodes = hosts.filter(({ isNode }) => isNode);
    await cluster.each(nodes, (host) => host.change("marking the machine", putFile(ownerFile, owner)));
  },
};

/**
 * cloud-init makes new host keys whenever the instance id changes. Proxmox derives that id from the VM's settings and
 * from its own host's DNS settings, so a migration or a reboot of the host can change it.
 */
export const keepHostKeys: Phase = {
  title: "tell cloud-init to keep the host keys",
  hosts: ({ hosts }) => hosts.filter((host) => !host.leaving && host.facts?.hostKeyPolicy === "replaced"),
  run: (cluster, hosts) =>
    cluster.each(hosts, async (host) => {
      await host.change("configuring cloud-init", putFile(cloudInitFile, `${ownHeader}ssh_deletekeys: false\n`));
      if (host.facts) host.facts.hostKeyPolicy = "kept";
      await cluster.updateState(({ machines }) => Object.assign(machines[host.name] ?? {}, { keepsHostKey: true }));
    }),
};

/** A control plane joins at the cluster's version, and is upgraded with the others. Workers join after that. */
export const installPackages: Phase = {
  title: "install containerd and Kubernetes",
  hosts: ({ members }) => members.filter((host) => !host.joined),
  run: (cluster, hosts) =>
    cluster.each(hosts, async (host) => {
      const version = host.isControlPlane ? clusterVersion(cluster) : cluster.settings.version;
      const digest = cluster.wanted(host).host;
      await host.change("installing packages", installNode(cluster.settings, version, digest));
      host.done.host = digest;
    }),
};

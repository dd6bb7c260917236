import type { Cluster } from "../cluster.ts";
import type { Host } from "../host.ts";
import type { Phase } from "../phase.ts";
import { notReset } from "../retire.ts";
import { serveNfs, stopNfs } from "../scripts/nfs.ts";

function servers({ hosts }: Cluster): Host[] {
  return hosts.filter(({ machine }) => machine.role === "nfs");
}

/** It runs before nodes join and again after some have left, so that no node is ever without the export. */
export const exportNfs: Phase = {
  title: "export the NFS folder",
  hosts: (cluster) => servers(cluster).filter((host) => !host.leaving && cluster.lacks(host, "nfs")),
  run: (cluster, hosts) =>
    cluster.each(hosts, async (host) => {
      const nodes = cluster.hosts.filter(({ machine }) => machine.role !== "nfs");
      const digest = nodes.some((node) => node.leaving) ? "interim" : cluster.wanted(host).nfs;
      const clients = nodes.map(({ nodeAddress }) => nodeAddress);
      await host.change("setting up NFS", serveNfs(cluster.declared, host.machine, clients, digest));
      host.done.nfs = digest;
    }),
};

export const withdrawNfs: Phase = {
  title: "stop exporting the NFS folder",
  hosts: (cluster) => servers(cluster).filter((host) => host.leaving),
  run: (cluster, hosts) =>
    cluster.each(hosts, async (host) => {
      if (host.facts) await host.change("ending the NFS export", stopNfs(cluster.name));
      else if (!cluster.declared.disposable) cluster.warnings.push(notReset(host));
      await cluster.updateState((state) => delete state.machines[host.name]);
      await cluster.hostKeys.forget(host.name);
    }),
};

import { clusterVersion } from "../api.ts";
import type { Phase } from "../phase.ts";
import { installNode } from "../scripts/runtime.ts";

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

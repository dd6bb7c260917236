import { findLeader } from "../api.ts";
import type { Phase } from "../phase.ts";
import { configFile, withInitConfig } from "../scripts/kubeadm.ts";
import { sh } from "../ssh/script.ts";
import { awaitServices } from "../system-pods.ts";

export const installMissingAddons: Phase = {
  title: "install CoreDNS or kube-proxy again",
  hosts: ({ missingAddons, controlPlanes }) => (missingAddons.length > 0 ? controlPlanes : []),
  async run(cluster) {
    const leader = await findLeader(cluster);
    await leader.change(
      "installing add-ons of kubeadm",
      sh`${withInitConfig(cluster, leader)}
        ${cluster.missingAddons.map((name) => sh`kubeadm init phase addon ${name} --config ${configFile}`)}`,
    );
  },
};

export const awaitSystemServices: Phase = {
  title: "wait for DNS, kube-proxy and the pod network",
  hosts: ({ controlPlanes }) => controlPlanes,
  run: (cluster) => awaitServices(cluster),
};

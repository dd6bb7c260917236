import type { z } from "zod";
import { kubeadmSummary, storageNames } from "../../kubeadm/summary.ts";
import { clustersOf } from "../../spec/fleet.ts";
import type { ClusterKind, Platform } from "../platform.ts";
import { checkProxmox } from "./check.ts";
import { layOut } from "./layout.ts";
import { proxmoxCluster, proxmoxSections } from "./schema.ts";
import { seedOf } from "./seed.ts";

const proxmoxKind: ClusterKind<z.output<typeof proxmoxCluster>> = {
  name: "proxmox",
  schema: proxmoxCluster,
  summary(cluster) {
    const sizes = Object.entries(cluster.spec.nodePools).map(([name, { count }]) => ({ name, nodes: count }));
    return kubeadmSummary(cluster, sizes);
  },
};

/** kubeadm on VMs that Keelyard clones from a template. */
export const proxmoxPlatform: Platform = {
  name: "proxmox",
  sections: proxmoxSections,
  kinds: [proxmoxKind],
  layout: layOut,
  check: checkProxmox,
  declaredNames: (fleet) => storageNames(clustersOf(fleet, proxmoxCluster)),
  seed: seedOf,
  connect: async (run) => (await import("./connection.ts")).connectProxmox(run),
};

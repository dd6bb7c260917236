import { kubeadmSummary, storageNames } from "../../kubeadm/summary.ts";
import { clustersOf } from "../../spec/fleet.ts";
import type { ClusterKind, Platform } from "../platform.ts";
import { checkHostsClusters } from "./check.ts";
import { type HostsSpec, hostsCluster } from "./schema.ts";

const hostsKind: ClusterKind<HostsSpec> = {
  name: "hosts",
  schema: hostsCluster,
  summary(cluster) {
    const sizes = Object.entries(cluster.spec.nodePools).map(([name, { hosts }]) => ({ name, nodes: hosts.length }));
    return kubeadmSummary(cluster, sizes);
  },
};

/** kubeadm on machines that already run. */
export const hostsPlatform: Platform = {
  name: "hosts",
  sections: {},
  kinds: [hostsKind],
  layout: () => ({ choices: {}, diagnostics: [] }),
  check: checkHostsClusters,
  declaredNames: (fleet) => storageNames(clustersOf(fleet, hostsCluster)),
  seed: () => ({}),
  connect: async (run) => (await import("./connection.ts")).connectHosts(run),
};

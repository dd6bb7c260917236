import { type Diagnostic, error } from "../../diagnostics/diagnostic.ts";
import { callApi } from "../api.ts";
import type { Cluster } from "../cluster.ts";
import { nfsShare } from "../machine.ts";
import { sh } from "../ssh/script.ts";

/** What Keelyard reads of a PersistentVolume. */
interface ListedVolume {
  spec: {
    csi?: { driver: string };
    nfs?: { server: string };
    claimRef?: { namespace: string; name: string };
  };
  status?: { phase?: string };
}

/** Says where the volumes' data is, if the file would move it. */
function nfsMove({ state, desired, hosts }: Cluster): string | undefined {
  const share = nfsShare(desired);
  if (!state?.nfs || !share || share.startsWith(":")) return undefined;
  if (share !== state.nfs) return `are on ${state.nfs}, and can't move to ${share}`;
  const losesDisk = hosts.some(({ recorded, machine, done }) => done.nfs && recorded?.dataDisk && !machine.dataDisk);
  return losesDisk ? "are on a data disk, and can't move to the system disk" : undefined;
}

export function checkNfsMove(cluster: Cluster): Diagnostic[] {
  const move = nfsMove(cluster);
  if (!move) return [];
  return [
    error("cluster-setting-fixed", `the volumes of ${cluster.name} ${move}`, {
      cluster: cluster.name,
      at: ["clusters", cluster.name, "nfs"],
      hint: "put it back; or copy the data, apply without `nfs`, and then with the new one",
    }),
  ];
}

/** Removing `nfs` takes away its CSI driver, and the export if the server is ours. No claim may still need either. */
export async function checkNfsUnused(cluster: Cluster): Promise<Diagnostic[]> {
  const { name, state, declared, leader, hosts } = cluster;
  if (!state?.nfs || declared.nfs || !leader) return [];
  const ownServer = hosts.some(({ machine }) => machine.role === "nfs") ? state.nfs.split(":")[0] : undefined;
  const listed = await callApi(cluster, "listing the volumes", sh`get --raw /api/v1/persistentvolumes`);
  const claims = (JSON.parse(listed) as { items: ListedVolume[] }).items
    .filter(({ status }) => status?.phase === "Bound")
    .filter(({ spec }) => spec.csi?.driver === "nfs.csi.k8s.io" || (spec.nfs && spec.nfs.server === ownServer))
    .map(({ spec }) => `the claim ${spec.claimRef?.namespace}/${spec.claimRef?.name}`);
  if (claims.length === 0) return [];
  return [
    error("nfs-in-use", `the NFS storage of ${name} is still in use`, {
      cluster: name,
      notes: claims.slice(0, 10),
      hint: "put `nfs` back; or save their data, delete these claims, and apply again",
    }),
  ];
}

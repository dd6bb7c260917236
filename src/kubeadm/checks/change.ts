import { compareVersions, minorNumberOf } from "../../base/versions.ts";
import { type Diagnostic, error, warning } from "../../diagnostics/diagnostic.ts";
import { callApi } from "../api.ts";
import type { Cluster } from "../cluster.ts";
import { apiEndpoint, type DesiredCluster, nfsShare } from "../machine.ts";
import { sh } from "../ssh/script.ts";
import type { Foundation } from "../state.ts";

export function foundationOf(desired: DesiredCluster): Foundation {
  const { ranges, cni } = desired.settings;
  return { endpoint: apiEndpoint(desired) ?? "", ...ranges, cni };
}

const places = { endpoint: ["controlPlane"], pods: ["ranges", "pods"], services: ["ranges", "services"], cni: ["cni"] };
const titles = { endpoint: "API address", pods: "pod range", services: "service range", cni: "pod network" };

export function checkFoundation({ name, state, desired }: Cluster): Diagnostic[] {
  const wanted = foundationOf(desired);
  return (["endpoint", "pods", "services", "cni"] as const).flatMap((key) => {
    const made = state?.foundation?.[key];
    if (!made || !wanted[key] || made === wanted[key]) return [];
    return error("cluster-setting-fixed", `the ${titles[key]} of ${name} can't change from ${made} to ${wanted[key]}`, {
      cluster: name,
      at: ["clusters", name, ...places[key]],
      hint: "put it back, or make a new cluster",
    });
  });
}

/** kubeadm goes up one minor at a time, and never down. */
export function checkVersionStep({ name, hosts, settings: { version } }: Cluster): Diagnostic[] {
  const versions = hosts
    .filter((host) => host.joined && !host.leaving)
    .flatMap((host) => [host.done.version, host.facts?.apiVersion])
    .filter((one) => one !== undefined)
    .sort(compareVersions);
  const lowest = versions[0];
  const highest = versions.at(-1);
  if (!lowest || !highest) return [];
  const details = { cluster: name, at: ["clusters", name, "version"] };
  if (compareVersions(version, highest) < 0) {
    return [
      error("version-downgrade", `${name} runs ${highest}, and can't go back to ${version}`, {
        ...details,
        hint: `set ${highest} or later; to undo an upgrade, run \`keelyard restore ${name}\` with a backup from ${version}`,
      }),
    ];
  }
  const from = minorNumberOf(lowest);
  if (minorNumberOf(version) <= from + 1) return [];
  const steps = Array.from({ length: minorNumberOf(version) - from - 1 }, (_, index) => `1.${from + index + 1}.x`);
  return [
    error("version-skips-minor", `${name} runs ${lowest}, and can't skip to ${version}`, {
      ...details,
      hint: `apply one minor at a time: ${[...steps, version].join(", then ")}`,
    }),
  ];
}

/** Earlier patches can bring removed members back in 3.6 (etcd's blog, "zombie members upgrade"). */
const safeEtcdBefore36 = "3.5.26";

/** Kubernetes 1.34 moves to etcd 3.6, unless an override holds etcd where it is. */
export function adviseOnEtcd({ name, joinedControlPlanes, settings: { version, overrides } }: Cluster): Diagnostic[] {
  const isHeld = JSON.stringify(overrides.kubeadm.cluster?.etcd ?? {}).includes('"imageTag"');
  const old = joinedControlPlanes
    .map(({ facts }) => facts?.etcdVersion)
    .find((etcd) => etcd?.startsWith("3.5.") && compareVersions(etcd, safeEtcdBefore36) < 0);
  if (!old || isHeld || minorNumberOf(version) !== 34) return [];
  return [
    warning("etcd-upgrade", `${name} would go from etcd ${old} to 3.6, and etcd advises ${safeEtcdBefore36} first`, {
      cluster: name,
      at: ["clusters", name, "version"],
      hint: "apply the newest patch of 1.33 first, above all if control planes have been replaced",
    }),
  ];
}

/** The cluster once ran, and no machine holds its data any more. */
export function isLost(cluster: Cluster): boolean {
  return cluster.state?.foundation !== undefined && cluster.joinedControlPlanes.length === 0;
}

export function lost({ name }: Cluster): Diagnostic {
  return error("control-plane-lost", `no control plane of ${name} holds its data any more`, {
    cluster: name,
    hint: `once its machines run, bring it back with \`keelyard restore ${name} --from FILE\`; or destroy it and start anew`,
  });
}

export function lastControlPlane({ name }: Cluster): Diagnostic {
  return error("quorum-at-risk", `this would rebuild the last control plane of ${name}, and lose the cluster`, {
    cluster: name,
    hint: `grow to three control planes first, or use \`keelyard backup ${name}\` and \`keelyard restore ${name}\``,
  });
}

/** What Keelyard reads of a PersistentVolume. */
interface ListedVolume {
  spec: {
    csi?: { driver: string };
    nfs?: { server: string };
    claimRef?: { namespace: string; name: string };
  };
  status?: { phase?: string };
}

/** If the file would move the volumes' data, says from where to where. */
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
  const ownServer = hosts.some(({ isNfsServer }) => isNfsServer) ? state.nfs.split(":")[0] : undefined;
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

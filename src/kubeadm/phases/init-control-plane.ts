import type { Cluster } from "../cluster.ts";
import { initDocuments } from "../config/documents.ts";
import { readFacts } from "../gather-facts.ts";
import type { Host } from "../host.ts";
import type { Phase } from "../phase.ts";
import { configFile, markJoined, withConfig } from "../scripts/kubeadm.ts";
import { undoKubeadm } from "../scripts/reset.ts";
import { awaitEndpoint, explainStaticPods, rollManifests, writeKubeVip } from "../scripts/static-pods.ts";
import { type Script, sh } from "../ssh/script.ts";

/** Whatever has the address answers ARP, even with all of its ports closed. */
function refuseTaken(address: string): Script {
  return sh`ip neighbour flush to ${address}
    timeout 1 bash -c ${`</dev/tcp/${address}/6443`} 2>/dev/null || true
    [ -z "$(ip neighbour show to ${address} nud reachable)" ] || fail ${`something else answers at the virtual IP ${address}: choose a spare address`}`;
}

/** `restore` puts an earlier cluster's keys and etcd data in place first. */
export async function initialize(cluster: Cluster, host: Host, restore?: Script): Promise<void> {
  const { desired } = cluster;
  await host.change(
    "kubeadm init",
    sh`${host.facts?.occupied && undoKubeadm(desired)}
      ${desired.virtualIp && refuseTaken(desired.virtualIp)}
      ${withConfig(initDocuments(desired, host.placed))}
      ${restore}
      ${writeKubeVip(cluster, host, true)}
      kubeadm init --config ${configFile} --skip-token-print ${restore && sh`--ignore-preflight-errors DirAvailable--var-lib-etcd`} ||
        { (set +e; ${explainStaticPods}) >&2; exit 1; }
      ${rollManifests(cluster, writeKubeVip(cluster, host))}
      ${awaitEndpoint(cluster)}
      ${markJoined(cluster.wanted(host))}`,
  );
  await readFacts(cluster, host);
}

export const initControlPlane: Phase = {
  title: "start the first control plane",
  hosts: ({ joinedControlPlanes, controlPlanes }) =>
    joinedControlPlanes.length === 0 ? controlPlanes.slice(0, 1) : [],
  run: (cluster, hosts) => cluster.each(hosts, (host) => initialize(cluster, host)),
};

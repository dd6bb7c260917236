import { KeelyardError } from "../diagnostics/failure.ts";
import { apiDown, restartAndAwaitNode } from "./api.ts";
import { checkExpiry, kubeletCertificate } from "./certificates.ts";
import { type Cluster, nearestExpiry, type Phase, runPhases } from "./cluster.ts";
import { gatherFacts, readFacts } from "./gather-facts.ts";
import type { Host } from "./host.ts";
import { saveKubeconfig } from "./kubeconfig.ts";
import { awaitNewNodes } from "./phases/await-nodes.ts";
import { guardQuorum } from "./quorum.ts";
import { awaitControlPlane, awaitEndpoint, configFile, restartStaticPods, withInitConfig } from "./scripts/kubeadm.ts";
import { restartKubelet } from "./scripts/runtime.ts";
import { putFile, sh } from "./ssh/script.ts";

const renewFiles: Phase = {
  title: "renew the certificates",
  hosts: ({ joinedControlPlanes }) => joinedControlPlanes,
  run: (cluster, hosts) =>
    cluster.each(hosts, (host) =>
      host.change(
        "kubeadm certs renew",
        sh`${withInitConfig(cluster, host, host.facts?.apiVersion)}\nkubeadm certs renew all --config ${configFile}`,
      ),
    ),
};

/** A kubelet renews its own certificate, unless it was off or cut off for too long. It then needs one to ask with. */
const readmitKubelets: Phase = {
  title: "readmit kubelets whose certificate has expired",
  hosts: ({ members }) =>
    members.filter(
      ({ joined, facts }) =>
        joined &&
        facts?.certificates.some(({ name, expires }) => name === kubeletCertificate && expires.getTime() < Date.now()),
    ),
  async run(cluster, hosts) {
    const [signer] = cluster.joinedControlPlanes;
    if (!signer) throw apiDown(cluster);
    for (const host of hosts) {
      const issue = sh`${withInitConfig(cluster, signer, signer.facts?.apiVersion)}
        kubeadm kubeconfig user --config ${configFile} --org system:nodes --client-name ${`system:node:${host.nodeName}`} --validity-period 24h`;
      const kubeconfig = String(await signer.ask("signing a kubelet's certificate", issue));
      await host.change(
        "readmitting kubelet",
        sh`${putFile("/etc/kubernetes/bootstrap-kubelet.conf", kubeconfig, "600")}
          systemctl stop kubelet
          rm -f /etc/kubernetes/kubelet.conf /var/lib/kubelet/pki/kubelet-client*
          ${restartKubelet(cluster.settings)}`,
      );
    }
  },
};

const restartControlPlanes: Phase = {
  title: "restart the control planes",
  hosts: ({ joinedControlPlanes }) => joinedControlPlanes,
  async run(cluster, hosts) {
    const restart = (host: Host): Promise<void> =>
      host.change(
        "restarting the control plane",
        sh`${restartStaticPods(cluster)}
          ${awaitControlPlane(cluster, host)}
          ${awaitEndpoint(cluster)}`,
      );
    // With expired certificates the API is down anyway, and no etcd member can become healthy without the others.
    if (!cluster.leader) return cluster.each(hosts, restart);
    for (const host of hosts) {
      await guardQuorum(cluster, host, "restart");
      await restartAndAwaitNode(cluster, host, () => restart(host));
    }
  },
};

/** Every control plane must answer. A worker that does not is only reported. */
async function readCertificates(cluster: Cluster): Promise<void> {
  await gatherFacts(cluster, { beforeChange: true });
  const failures = cluster.joinedControlPlanes.flatMap((host) => host.failure ?? []);
  if (failures.length > 0) throw new KeelyardError(failures);
  if (cluster.joinedControlPlanes.length === 0) throw apiDown(cluster);
  const expired = readmitKubelets.hosts(cluster);
  for (const host of cluster.members) host.undisturbed = !expired.includes(host);
  cluster.warn(cluster.workers.flatMap((host) => host.failure ?? []));
}

/** Gives the nearest expiry afterwards. `cluster` is the recorded one. */
export async function renewCertificates(cluster: Cluster): Promise<Date | undefined> {
  await cluster.step("read the certificates", () => readCertificates(cluster));
  await cluster.hostKeys.save();
  await runPhases(cluster, [renewFiles, readmitKubelets, restartControlPlanes, saveKubeconfig, awaitNewNodes]);
  await cluster.step("read the new certificates", () =>
    cluster.each(cluster.joinedControlPlanes, (host) => readFacts(cluster, host)),
  );
  const expiry = nearestExpiry(cluster);
  cluster.warn(checkExpiry(cluster.name, expiry));
  return expiry?.expires;
}

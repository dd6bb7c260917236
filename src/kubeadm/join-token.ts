import { randomBytes } from "node:crypto";
import { clusterVersion, findLeader, kubectl } from "./api.ts";
import type { Cluster } from "./cluster.ts";
import { initDocuments, type JoinCredentials } from "./config/documents.ts";
import { authorityOf } from "./facts.ts";
import type { Host } from "./host.ts";
import { configFile, withConfig } from "./scripts/kubeadm.ts";
import { awaitEndpoint } from "./scripts/static-pods.ts";
import { sh } from "./ssh/script.ts";

const description = "keelyard";

/** Finds our tokens by their description, since a run that was killed may never have learned one's name. */
export async function deleteJoinToken(cluster: Cluster, leader: Host): Promise<void> {
  const ours = `jsonpath={.items[?(@.data.description=="${btoa(description)}")].metadata.name}`;
  await leader.ask(
    "deleting the join token",
    sh`tokens=$(${kubectl(leader)} -n kube-system get secrets --field-selector type=bootstrap.kubernetes.io/token -o ${ours})
      ${kubectl(leader)} -n kube-system delete secret --ignore-not-found kubeadm-certs $tokens`,
  );
  await cluster.updateState((state) => delete state.inviting);
}

async function uploadKeys(cluster: Cluster, leader: Host): Promise<string> {
  const certificateKey = randomBytes(32).toString("hex");
  cluster.run.conceal(certificateKey);
  const documents = initDocuments(cluster.desired, leader.placed, {
    version: clusterVersion(cluster),
    certificateKey,
  });
  await leader.change(
    "uploading certificates",
    sh`${withConfig(documents)}
      kubeadm init phase upload-certs --upload-certs --skip-certificate-key-print --config ${configFile}`,
  );
  return certificateKey;
}

/** Makes a token, and for control planes a copy of the keys in the cluster. Both go once the join has ended. */
export async function withJoinToken(
  cluster: Cluster,
  withKeys: boolean,
  join: (credentials: JoinCredentials) => Promise<void>,
): Promise<void> {
  const leader = await findLeader(cluster);
  const create = sh`${awaitEndpoint(cluster)}
    kubeadm token create --kubeconfig /etc/kubernetes/admin.conf --ttl 2h --description ${description}`;
  await cluster.updateState((state) => Object.assign(state, { inviting: true }));
  try {
    const token = String(await leader.ask("making a join token", create)).trim();
    cluster.run.conceal(token);
    const certificateKey = withKeys ? await uploadKeys(cluster, leader) : undefined;
    await join({ token, caHash: authorityOf(leader.facts) ?? "", certificateKey });
  } finally {
    // A failure here must not hide the join's own. The phase `deleteLeftJoinToken` tries again.
    await deleteJoinToken(cluster, leader).catch(() => undefined);
  }
}

import { awaitNodes, clusterVersion, findLeader } from "../api.ts";
import type { Cluster } from "../cluster.ts";
import { type JoinCredentials, joinDocument } from "../config/documents.ts";
import { readFacts } from "../gather-facts.ts";
import type { Host } from "../host.ts";
import { deleteJoinToken, withJoinToken } from "../join-token.ts";
import type { Phase } from "../phase.ts";
import { configFile, markJoined, withConfig } from "../scripts/kubeadm.ts";
import { undoKubeadm } from "../scripts/reset.ts";
import { awaitControlPlane, writeKubeVip } from "../scripts/static-pods.ts";
import { type Script, sh } from "../ssh/script.ts";

async function join(cluster: Cluster, host: Host, credentials: JoinCredentials, then: Script): Promise<void> {
  const { desired } = cluster;
  await host.change(
    "kubeadm join",
    sh`${host.facts?.occupied && undoKubeadm(desired)}
      ${withConfig(joinDocument(desired, host.placed, credentials))}
      kubeadm join --config ${configFile}
      ${then}`,
  );
  await readFacts(cluster, host);
}

/** One at a time, since etcd takes one learner at a time. Each gets the settings that the cluster has now. */
export const joinControlPlanes: Phase = {
  title: "join control planes",
  hosts: ({ controlPlanes, joinedControlPlanes }) =>
    controlPlanes.filter((host) => !host.joined).slice(joinedControlPlanes.length > 0 ? 0 : 1),
  run: (cluster, hosts) =>
    withJoinToken(cluster, true, async (credentials) => {
      for (const host of hosts) {
        const markers = { ...(await findLeader(cluster)).done, version: clusterVersion(cluster) };
        const then = sh`${writeKubeVip(cluster, host)}
          ${awaitControlPlane(cluster, host)}
          ${markJoined(markers)}`;
        await join(cluster, host, credentials, then);
        await awaitNodes(cluster, [host]);
      }
    }),
};

export const joinWorkers: Phase = {
  title: "join workers",
  hosts: ({ workers }) => workers.filter((host) => !host.joined),
  run: (cluster, hosts) =>
    withJoinToken(cluster, false, (credentials) =>
      cluster.each(hosts, (host) => join(cluster, host, credentials, markJoined(cluster.wanted(host)))),
    ),
};

/** For a run that was cut short while a token was out. */
export const deleteLeftJoinToken: Phase = {
  title: "delete the join token",
  hosts: ({ state, controlPlanes }) => (state?.inviting ? controlPlanes : []),
  run: async (cluster) => deleteJoinToken(cluster, await findLeader(cluster)),
};

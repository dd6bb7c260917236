import { awaitNodes, clusterVersion, findLeader } from "../api.ts";
import type { Cluster } from "../cluster.ts";
import { type Invitation, joinDocument } from "../config/documents.ts";
import type { Host } from "../host.ts";
import { invite, withdrawInvitation } from "../invitation.ts";
import type { Phase } from "../phase.ts";
import { configFile, stampJoined, withConfig } from "../scripts/kubeadm.ts";
import { undoKubeadm } from "../scripts/reset.ts";
import { awaitControlPlane, writeKubeVip } from "../scripts/static-pods.ts";
import { type Script, sh } from "../ssh/script.ts";
import { learnFacts } from "../survey.ts";

async function join(cluster: Cluster, host: Host, invitation: Invitation, then: Script): Promise<void> {
  const { blueprint } = cluster;
  await host.change(
    "kubeadm join",
    sh`${host.facts?.occupied && undoKubeadm(blueprint)}
      ${withConfig(joinDocument(blueprint, host.placed, invitation))}
      kubeadm join --config ${configFile}
      ${then}`,
  );
  await learnFacts(cluster, host);
}

/** One at a time, since etcd takes one learner at a time. Each gets the settings that the cluster has now. */
export const joinControlPlanes: Phase = {
  title: "join control planes",
  hosts: ({ controlPlanes, holders }) => controlPlanes.filter((host) => !host.joined).slice(holders.length > 0 ? 0 : 1),
  run: (cluster, hosts) =>
    invite(cluster, true, async (invitation) => {
      for (const host of hosts) {
        const stamps = { ...(await findLeader(cluster)).held, version: clusterVersion(cluster) };
        const then = sh`${writeKubeVip(cluster, host)}
          ${awaitControlPlane(cluster, host)}
          ${stampJoined(stamps)}`;
        await join(cluster, host, invitation, then);
        await awaitNodes(cluster, [host]);
      }
    }),
};

export const joinWorkers: Phase = {
  title: "join workers",
  hosts: ({ workers }) => workers.filter((host) => !host.joined),
  run: (cluster, hosts) =>
    invite(cluster, false, (invitation) =>
      cluster.each(hosts, (host) => join(cluster, host, invitation, stampJoined(cluster.wanted(host)))),
    ),
};

/** For a run that was cut short while a token was out. */
export const closeJoins: Phase = {
  title: "delete the join token",
  hosts: ({ notes, controlPlanes }) => (notes?.inviting ? controlPlanes : []),
  run: async (cluster) => withdrawInvitation(cluster, await findLeader(cluster)),
};

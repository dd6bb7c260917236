import { findLeader } from "../api.ts";
import { foundationOf } from "../checks/change.ts";
import { authorityOf } from "../facts.ts";
import { storedFile } from "../notes.ts";
import type { Phase } from "../phase.ts";
import { sh } from "../ssh/script.ts";

/** kubeadm renews admin.conf at each upgrade, so the stored copy follows it. */
export const saveKubeconfig: Phase = {
  title: "save the kubeconfig",
  hosts: ({ controlPlanes }) => controlPlanes,
  async run(cluster) {
    const leader = await findLeader(cluster);
    if (!cluster.notes?.foundation?.authority) {
      const foundation = { ...foundationOf(cluster.blueprint), authority: authorityOf(leader.facts) };
      await cluster.remember((notes) => Object.assign(notes, { foundation }));
    }
    const kubeconfig = await leader.ask("reading admin.conf", sh`cat /etc/kubernetes/admin.conf`);
    await cluster.run.store.writeFile(storedFile(cluster.name, "kubeconfig"), kubeconfig, { secret: true });
  },
};

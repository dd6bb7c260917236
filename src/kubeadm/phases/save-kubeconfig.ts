import { findLeader } from "../api.ts";
import { foundationOf } from "../checks/change.ts";
import { authorityOf } from "../facts.ts";
import type { Phase } from "../phase.ts";
import { sh } from "../ssh/script.ts";
import { storedFile } from "../state.ts";

/** kubeadm renews admin.conf at each upgrade, so the stored copy follows it. */
export const saveKubeconfig: Phase = {
  title: "save the kubeconfig",
  hosts: ({ controlPlanes }) => controlPlanes,
  async run(cluster) {
    const leader = await findLeader(cluster);
    if (!cluster.state?.foundation?.authority) {
      const foundation = { ...foundationOf(cluster.desired), authority: authorityOf(leader.facts) };
      await cluster.updateState((state) => Object.assign(state, { foundation }));
    }
    const kubeconfig = await leader.ask("reading admin.conf", sh`cat /etc/kubernetes/admin.conf`);
    await cluster.run.store.writeFile(storedFile(cluster.name, "kubeconfig"), kubeconfig, { secret: true });
  },
};

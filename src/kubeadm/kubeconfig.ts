import { parse } from "yaml";
import { z } from "zod";
import type { Run } from "../engine/run.ts";
import { adminAccess, type ClusterAccess } from "../kubernetes/access.ts";
import { findLeader } from "./api.ts";
import { foundationOf } from "./checks/change.ts";
import type { Phase } from "./cluster.ts";
import { authorityOf } from "./facts.ts";
import { sh } from "./ssh/script.ts";
import { storedFile } from "./state.ts";

/** The part of kubeadm's admin.conf that we use. */
const adminConf = z.object({
  clusters: z.tuple([
    z.object({ cluster: z.object({ server: z.string(), "certificate-authority-data": z.string() }) }),
  ]),
  users: z.tuple([
    z.object({ user: z.object({ "client-certificate-data": z.string(), "client-key-data": z.string() }) }),
  ]),
});

/** Undefined until the cluster's first control plane has run. */
export async function storedAccess(run: Run, name: string): Promise<ClusterAccess | undefined> {
  const stored = await run.store.readFile(storedFile(name, "kubeconfig"));
  if (!stored) return undefined;
  const kubeconfig = adminConf.parse(parse(stored.toString()));
  run.conceal(kubeconfig.users[0].user["client-key-data"]);
  return {
    ...adminAccess(run, name, kubeconfig),
    unreachableHint: `check that this machine has a route to it, and see \`keelyard status --only ${name}\``,
  };
}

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

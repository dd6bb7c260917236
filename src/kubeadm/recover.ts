import { type Cluster, recordOf } from "./cluster.ts";
import { recordFinished } from "./converge.ts";
import { gatherFacts } from "./gather-facts.ts";
import { nfsShare } from "./machine.ts";
import { runPhases } from "./phase.ts";
import { saveKubeconfig } from "./phases/save-kubeconfig.ts";

/**
 * Rebuilds the record and the kubeconfig after the state was lost, from machines that bear our mark. Nothing on them is
 * changed. Where no API server answers it records nothing, and a later apply finds them by the same mark.
 */
export async function recoverState(cluster: Cluster): Promise<void> {
  if (cluster.state?.foundation) return;
  await cluster.step("read the machines", () => gatherFacts(cluster, { tryOnce: true }));
  if (!cluster.isLive) return recordFinished(cluster);
  if (!cluster.leader) return;
  const ours = cluster.hosts.filter((host) => host.joined || host.done.nfs);
  await cluster.updateState((state) => {
    for (const host of ours) state.machines[host.name] = recordOf(cluster, host);
    Object.assign(state, { nfs: nfsShare(cluster.desired), settled: true });
  });
  await cluster.hostKeys.save();
  await runPhases(cluster, [saveKubeconfig]);
}

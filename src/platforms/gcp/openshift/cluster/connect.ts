import type { ClusterAccess } from "../../../../kubernetes/access.ts";
import { type KubeClient, kubeClient } from "../../../../kubernetes/client.ts";
import { clustersOf } from "../../../../spec/fleet.ts";
import type { GcpRun } from "../../run.ts";
import { accessOf, loadAssets } from "../installer/assets.ts";
import { unitOf } from "../notes.ts";
import { openshiftCluster } from "../schema.ts";

export async function clusterAccess(run: GcpRun, cluster: string): Promise<ClusterAccess> {
  const fleets = run.applied ? [run.fleet, run.applied] : [run.fleet];
  const declared = fleets.flatMap((fleet) => clustersOf(fleet, openshiftCluster)).find(({ name }) => name === cluster);
  const context = [run.fleet.name, run.fleet.environment, cluster].filter(Boolean).join("-");
  return accessOf(await loadAssets(run, cluster), context, declared?.spec.apiProxy);
}

/** Does something that needs the running cluster. A rehearsal has none, so it says so and gives undefined. */
export async function withCluster<Result>(
  run: GcpRun,
  cluster: string,
  step: string,
  work: (kube: KubeClient) => Promise<Result>,
): Promise<Result | undefined> {
  if (run.sandbox) {
    run.emit({ kind: "skipped", unit: unitOf(cluster), cluster, step, reason: "it needs a running cluster" });
    return undefined;
  }
  const kube = kubeClient(await clusterAccess(run, cluster), run);
  try {
    return await work(kube);
  } finally {
    await kube.close();
  }
}

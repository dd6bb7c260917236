import { parse } from "yaml";
import type { Polling } from "../../../../base/poll.ts";
import { keelyardError } from "../../../../diagnostics/failure.ts";
import { adminAccess, type ClusterAccess } from "../../../../kubernetes/access.ts";
import { type KubeClient, kubeClient } from "../../../../kubernetes/client.ts";
import { pollCluster } from "../../../../kubernetes/drain.ts";
import { clustersOf } from "../../../../spec/fleet.ts";
import type { GcpRun } from "../../run.ts";
import { loadAssets } from "../installer/assets.ts";
import { reportSkipped } from "../notes.ts";
import { openshiftCluster } from "../schema.ts";

export async function clusterAccess(run: GcpRun, cluster: string): Promise<ClusterAccess> {
  const fleets = run.applied ? [run.fleet, run.applied] : [run.fleet];
  const declared = fleets.flatMap((fleet) => clustersOf(fleet, openshiftCluster)).find(({ name }) => name === cluster);
  const files = await loadAssets(run, cluster);
  return {
    ...adminAccess(run, cluster, parse(files["auth/kubeconfig"] ?? "", { prettyErrors: false })),
    proxyUrl: declared?.spec.apiProxy,
    unreachableHint:
      "this machine needs a route to the API: run inside the VPC, or set `apiProxy` and `clientNetworks`",
  };
}

/** Does something that needs the running cluster. A rehearsal has none, so it says so and gives undefined. */
export async function withCluster<Result>(
  run: GcpRun,
  cluster: string,
  step: string,
  work: (kube: KubeClient) => Promise<Result>,
): Promise<Result | undefined> {
  if (run.sandbox) {
    reportSkipped(run, cluster, step, "it needs a running cluster");
    return undefined;
  }
  const kube = kubeClient(await clusterAccess(run, cluster), run);
  try {
    return await work(kube);
  } finally {
    await kube.close();
  }
}

interface Service {
  status?: { loadBalancer?: { ingress?: { ip?: string }[] } };
}

interface ClusterVersion {
  status?: { history?: { state: string; version: string }[] };
}

/** What `wait-for bootstrap-complete` looks for. */
export async function hasBootstrapped(kube: KubeClient): Promise<boolean> {
  const map = await kube.find<{ data?: { status?: string } }>("/api/v1/namespaces/kube-system/configmaps/bootstrap");
  return map?.data?.status === "complete";
}

/** The release that the cluster last finished moving to. */
export async function runningVersion(kube: KubeClient): Promise<string | undefined> {
  const found = await kube.find<ClusterVersion>("/apis/config.openshift.io/v1/clusterversions/version");
  return found?.status?.history?.find(({ state }) => state === "Completed")?.version;
}

export async function routerAddress(kube: KubeClient, polling: Polling): Promise<string> {
  let address: string | undefined;
  const check = async (): Promise<string[]> => {
    const service = await kube.find<Service>("/api/v1/namespaces/openshift-ingress/services/router-default");
    address = service?.status?.loadBalancer?.ingress?.[0]?.ip;
    return address
      ? []
      : [`the Service openshift-ingress/router-default ${service ? "has no address" : "does not exist"}`];
  };
  const notes = await pollCluster(check, polling);
  if (address) return address;
  throw keelyardError("openshift-timeout", "the router got no load balancer in time", {
    notes,
    hint: "apply again to go on waiting; with a router that has no load balancer, set `ingressRecords: false`",
  });
}

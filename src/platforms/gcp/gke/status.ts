import type { ClusterStatus } from "../../../engine/status.ts";
import { contextOf, usesDnsEndpoint } from "./access.ts";
import { hasThrowawayPool, type LiveCluster, type LiveHealth } from "./api.ts";
import type { GkeSpec } from "./schema.ts";

type Health = Pick<ClusterStatus, "state" | "detail">;

const broken = ["ERROR", "DEGRADED", "RUNNING_WITH_ERROR"];
const serving = ["RUNNING", "RECONCILING"];

function describe({ subject, status, statusMessage, conditions }: LiveHealth & { subject: string }): string {
  return [`${subject} is ${status}`, statusMessage || conditions?.[0]?.message].filter(Boolean).join(": ");
}

function healthOf(live: LiveCluster, spec: GkeSpec | undefined): Health {
  const pools = live.nodePools ?? [];
  const parts = [
    { ...live, subject: "the cluster" },
    ...pools.map((pool) => ({ ...pool, subject: `pool ${pool.name}` })),
  ];
  const failed = parts.find(({ status }) => broken.includes(status));
  if (failed) return { state: "failed", detail: describe(failed) };
  const unready = parts.find(({ status }) => !serving.includes(status));
  if (unready) return { state: "partial", detail: describe(unready) };
  if (hasThrowawayPool(live)) return { state: "partial", detail: "its creation did not finish; apply again" };
  const missing = Object.keys(spec?.nodePools ?? {}).find((name) => !pools.some((pool) => pool.name === name));
  return missing ? { state: "partial", detail: `pool ${missing} does not exist` } : { state: "ready" };
}

/** `spec` is what the cluster was last applied from. */
export function statusOf(
  name: string,
  project: string,
  live: LiveCluster | undefined,
  spec: GkeSpec | undefined,
): ClusterStatus {
  if (!live) return { name, platform: "gke", state: "absent", outputs: {} };
  const place = `--location ${live.location} --project ${project}${usesDnsEndpoint(live) ? " --dns-endpoint" : ""}`;
  return {
    name,
    platform: "gke",
    ...healthOf(live, spec),
    version: live.currentMasterVersion,
    outputs: {
      credentials: `gcloud container clusters get-credentials ${name} ${place}`,
      kubectl: `kubectl --context ${contextOf(project, live)} get nodes`,
      addresses: `https://console.cloud.google.com/kubernetes/clusters/details/${live.location}/${name}/details?project=${project}`,
    },
  };
}

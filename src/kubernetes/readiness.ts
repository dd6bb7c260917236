import type { KubeObject } from "./object.ts";

interface Status {
  observedGeneration?: number;
  conditions?: { type: string; status: string }[];
  readyReplicas?: number;
  updatedReplicas?: number;
  desiredNumberScheduled?: number;
  updatedNumberScheduled?: number;
  numberReady?: number;
}

/** Whether a CRD is established, or a workload has rolled out. Any other kind counts as ready. */
export function isReady(live: KubeObject | undefined): boolean {
  if (!live) return true;
  const status = (live.status ?? {}) as Status;
  const { replicas = 1, updateStrategy } = (live.spec ?? {}) as {
    replicas?: number;
    updateStrategy?: { type: string };
  };
  const seen = status.observedGeneration === (live.metadata as { generation?: number }).generation;
  const rolledOut = (wanted: number, ready = 0, updated = 0): boolean =>
    seen && ready >= wanted && (updated >= wanted || updateStrategy?.type === "OnDelete");
  switch (`${live.apiVersion} ${live.kind}`) {
    case "apiextensions.k8s.io/v1 CustomResourceDefinition":
      return status.conditions?.some((each) => each.type === "Established" && each.status === "True") ?? false;
    case "apps/v1 Deployment":
    case "apps/v1 StatefulSet":
      return rolledOut(replicas, status.readyReplicas, status.updatedReplicas);
    case "apps/v1 DaemonSet":
      return rolledOut(status.desiredNumberScheduled ?? 0, status.numberReady, status.updatedNumberScheduled);
    default:
      return true;
  }
}

/** What Keelyard reads of a Kubernetes Node. */
export interface ListedNode {
  metadata: { name: string; labels?: Record<string, string>; annotations?: Record<string, string> };
  spec?: { unschedulable?: boolean; taints?: { key: string; value?: string; effect: string }[] };
  status?: {
    conditions?: { type: string; status: string; message?: string }[];
    nodeInfo?: { kubeletVersion?: string };
  };
}

export interface NodeState {
  name: string;
  ready: boolean;
  /** Why it is not ready. */
  reason?: string;
  cordoned: boolean;
  /** The kubelet's, without a leading `v`. */
  version: string;
  labels: Record<string, string>;
}

export function nodeStateOf({ metadata, spec, status }: ListedNode): NodeState {
  const condition = status?.conditions?.find(({ type }) => type === "Ready");
  const ready = condition?.status === "True";
  return {
    name: metadata.name,
    ready,
    reason: ready ? undefined : (condition?.message ?? "it has not reported yet"),
    cordoned: spec?.unschedulable ?? false,
    version: status?.nodeInfo?.kubeletVersion?.replace(/^v/, "") ?? "",
    labels: metadata.labels ?? {},
  };
}

import { keelyardError } from "../diagnostics/failure.ts";
import { hasPodNetwork, kubectl, lacksNetwork, readNodes, waitFor } from "./api.ts";
import type { Cluster } from "./cluster.ts";
import { type KubeadmAddon, kubeadmAddonsOf } from "./config/documents.ts";
import { lastLines } from "./host.ts";
import { type Script, sh } from "./ssh/script.ts";

interface ContainerStatus {
  state?: { waiting?: { reason?: string; message?: string }; running?: { startedAt: string } };
}

/** What Keelyard reads of a Pod. */
export interface ListedPod {
  metadata: { name: string; namespace: string; deletionTimestamp?: string };
  spec: { nodeName?: string };
  status: {
    phase?: string;
    conditions?: { type: string; status: string; message?: string }[];
    initContainerStatuses?: ContainerStatus[];
    containerStatuses?: ContainerStatus[];
  };
}

/** What Keelyard reads of a DaemonSet or a Deployment. */
interface ListedWorkload {
  metadata: { generation: number };
  status?: { observedGeneration?: number };
}

/** Something that every workload depends on. */
export interface SystemService {
  title: string;
  kind: "daemonsets" | "deployments";
  /** Left out where the file may choose it. */
  namespace?: string;
  /** The label of both the workload and its pods. */
  label: string;
  /** Set if kubeadm installs it. */
  addon?: KubeadmAddon;
}

export interface ServiceHealth {
  service: SystemService;
  isMissing: boolean;
  problems: string[];
  /** The pods that are not ready. */
  unready: ListedPod[];
}

const services = {
  coredns: {
    title: "DNS",
    kind: "deployments",
    namespace: "kube-system",
    label: "k8s-app=kube-dns",
    addon: "coredns",
  },
  "kube-proxy": {
    title: "kube-proxy",
    kind: "daemonsets",
    namespace: "kube-system",
    label: "k8s-app=kube-proxy",
    addon: "kube-proxy",
  },
  flannel: { title: "the pod network", kind: "daemonsets", label: "app=flannel" },
  cilium: { title: "the pod network", kind: "daemonsets", label: "k8s-app=cilium" },
} satisfies Record<string, SystemService>;

/** kube-proxy and Flannel have no readiness probe, so a pod in a crash loop counts as Ready each time it starts. */
const leastUptimeMs = 10_000;

/** With `cni: none`, DNS can't start until the user has installed a pod network. From then on it vouches for that too. */
function servicesOf(cluster: Cluster): SystemService[] {
  const { cni } = cluster.settings;
  const addons = kubeadmAddonsOf(cluster.settings);
  if (cni !== "none") return [...addons, cni].map((name) => services[name]);
  return addons.filter((name) => name !== "coredns" || hasPodNetwork(cluster)).map((name) => services[name]);
}

/** Why a pod does not serve, or undefined if it does. */
function problemOf({ status }: ListedPod, now: number): string | undefined {
  const containers = [...(status.initContainerStatuses ?? []), ...(status.containerStatuses ?? [])];
  const condition = (type: string): { status: string; message?: string } | undefined =>
    status.conditions?.find((one) => one.type === type);
  if (condition("Ready")?.status === "True") {
    const starts = containers.flatMap(({ state }) => state?.running?.startedAt ?? []);
    return starts.some((start) => Math.abs(now - Date.parse(start)) < leastUptimeMs)
      ? "it has only just started"
      : undefined;
  }
  const waiting = containers.find(({ state }) => state?.waiting)?.state?.waiting;
  if (waiting) return [waiting.reason, waiting.message].filter(Boolean).join(": ");
  return condition("PodScheduled")?.message ?? condition("Ready")?.message ?? "it has not started";
}

/**
 * Judges the pods on `nodes`, and those that have no node yet. A node that is down is reported as such.
 * `found.nodeNames` has every Node, Ready or not.
 */
export function judgeService(
  service: SystemService,
  found: { workloads: readonly ListedWorkload[]; pods: readonly ListedPod[]; nodeNames: readonly string[] },
  nodes: readonly { name: string }[],
  now: number,
): ServiceHealth {
  const active = found.pods.filter(
    ({ metadata, status }) => !metadata.deletionTimestamp && status.phase !== "Failed" && status.phase !== "Succeeded",
  );
  const pods = active.filter(
    ({ spec }) => spec.nodeName === undefined || nodes.some(({ name }) => name === spec.nodeName),
  );
  const problems: string[] = [];
  const unready: ListedPod[] = [];
  for (const pod of pods) {
    const problem = problemOf(pod, now);
    if (!problem) continue;
    problems.push(`${pod.metadata.name}${pod.spec.nodeName ? ` on ${pod.spec.nodeName}` : ""}: ${problem}`);
    unready.push(pod);
  }
  // A deleted Node's pods stay Ready for about a minute, and only then does a Deployment start others in their place.
  for (const { metadata, spec } of service.kind === "deployments" ? active : []) {
    if (spec.nodeName === undefined || found.nodeNames.includes(spec.nodeName)) continue;
    problems.push(`${metadata.name} on ${spec.nodeName}: its node is gone, and it has yet to be replaced`);
  }
  const bare = nodes.filter(
    ({ name }) => service.kind === "daemonsets" && !pods.some(({ spec }) => spec.nodeName === name),
  );
  if (pods.length === 0) problems.push("it has no pod");
  else problems.push(...bare.map(({ name }) => `it has no pod on ${name}`));
  // The old pods look healthy until the rollout begins. From then on, the checks above see missing or new pods.
  if (found.workloads.some(({ metadata, status }) => status?.observedGeneration !== metadata.generation)) {
    problems.push("its latest change has not begun to roll out");
  }
  return {
    service,
    isMissing: pods.length === 0 && found.workloads.length === 0,
    problems: problems.map((problem) => `${service.title} is not ready: ${problem}`),
    unready,
  };
}

/** Reads DNS, kube-proxy and the pod network. Gives nothing while no API server answers. */
export async function readServices(cluster: Cluster): Promise<ServiceHealth[]> {
  const { leader } = cluster;
  if (!leader) return [];
  const nodes = [...(cluster.nodes?.values() ?? [])].filter((node) => node.ready || lacksNetwork(node));
  const nodeNames = [...(cluster.nodes?.keys() ?? [])];
  const read = async (service: SystemService): Promise<ServiceHealth> => {
    const { kind, namespace, label } = service;
    const list = (group: string, resource: string): Script => {
      const path = `${group}${namespace ? `/namespaces/${namespace}` : ""}/${resource}`;
      return sh`${kubectl(leader)} get --raw ${`${path}?labelSelector=${encodeURIComponent(label)}`}`;
    };
    const { code, stdout, stderr } = await leader.attempt(
      sh`${list("/apis/apps/v1", kind)}; printf '\\0'; ${list("/api/v1", "pods")}`,
    );
    if (code !== 0) {
      const problems = [`the pods of ${service.title} can't be listed: ${lastLines(stderr, 1).join()}`];
      return { service, isMissing: false, problems, unready: [] };
    }
    const [workloads, pods] = String(stdout)
      .split("\0")
      .map((text) => JSON.parse(text).items);
    return judgeService(service, { workloads, pods, nodeNames }, nodes, leader.now());
  };
  return Promise.all(servicesOf(cluster).map(read));
}

async function lastLogLines({ leader }: Cluster, { metadata: { name, namespace } }: ListedPod): Promise<string[]> {
  if (!leader) return [];
  const path = `/api/v1/namespaces/${namespace}/pods/${name}/log?tailLines=3`;
  const { stdout } = await leader.attempt(sh`${kubectl(leader)} get --raw ${path}`);
  return lastLines(String(stdout)).map((line) => `${name} logged: ${line}`);
}

/** Waits until DNS, kube-proxy and the pod network serve on every node, apart from the services in `ignored`. */
export async function awaitServices(cluster: Cluster, ignored: readonly SystemService[] = []): Promise<void> {
  const expectsNetwork = cluster.settings.cni !== "none" || hasPodNetwork(cluster);
  let health: ServiceHealth[] = [];
  const problems = await waitFor(cluster, async () => {
    const nodes = await readNodes(cluster);
    if (!nodes) return ["no API server answers", ...cluster.apiFailures];
    health = (await readServices(cluster)).filter(({ service }) => !ignored.includes(service));
    const unconnected = [...nodes.values()].filter(
      (node) => expectsNetwork && ignored.length === 0 && lacksNetwork(node),
    );
    return [...health.flatMap((each) => each.problems), ...unconnected.map(({ name, reason }) => `${name}: ${reason}`)];
  });
  if (problems.length === 0) return;
  const logs = await Promise.all(
    health.flatMap(({ unready }) => unready.slice(0, 1)).map((pod) => lastLogLines(cluster, pod)),
  );
  throw keelyardError("system-pods-not-ready", `the system pods of ${cluster.name} did not become ready in time`, {
    cluster: cluster.name,
    notes: [...problems.slice(0, 10), ...logs.flat()],
    hint: "fix the cause, then apply again; `timeouts.ready` sets how long to wait",
  });
}

import { type KubeClient, unlessGone } from "./client.ts";
import { type KubeObject, type ObjectRef, refOf } from "./object.ts";

interface ApiResource {
  name: string;
  kind: string;
  namespaced: boolean;
}

/** A cluster's objects of any kind. */
export interface KubeObjects {
  kube: KubeClient;
  /** Undefined while the cluster does not serve that kind. */
  pathOf(ref: ObjectRef): Promise<string | undefined>;
  read(ref: ObjectRef): Promise<KubeObject | undefined>;
  /** A server-side apply that wins every conflict. Undefined while the cluster does not serve that kind. */
  apply(object: KubeObject, namespace: string, options?: { dryRun?: boolean }): Promise<KubeObject | undefined>;
  /** A merge patch. An object that is gone is no error. */
  patch(ref: ObjectRef, patch: unknown): Promise<void>;
  remove(ref: ObjectRef): Promise<void>;
}

export function kubeObjects(kube: KubeClient): KubeObjects {
  const served = new Map<string, ApiResource[]>();

  async function pathOf({ apiVersion, kind, name, namespace }: ObjectRef): Promise<string | undefined> {
    const base = apiVersion.includes("/") ? `/apis/${apiVersion}` : `/api/${apiVersion}`;
    const lookUp = (): ApiResource | undefined =>
      served.get(base)?.find((resource) => resource.kind === kind && !resource.name.includes("/"));
    // A miss is asked again each time: the kind's CRD may have arrived since.
    if (!lookUp()) served.set(base, (await kube.find<{ resources: ApiResource[] }>(base))?.resources ?? []);
    const resource = lookUp();
    if (!resource) return undefined;
    const scope = resource.namespaced ? `/namespaces/${encodeURIComponent(namespace)}` : "";
    return `${base}${scope}/${resource.name}/${encodeURIComponent(name)}`;
  }

  async function change(method: string, ref: ObjectRef, body: unknown): Promise<void> {
    const path = await pathOf(ref);
    if (path) await unlessGone(kube.call(method, path, body));
  }

  return {
    kube,
    pathOf,
    async read(ref: ObjectRef): Promise<KubeObject | undefined> {
      const path = await pathOf(ref);
      return path === undefined ? undefined : kube.find<KubeObject>(path);
    },
    async apply(object, namespace, { dryRun = false } = {}): Promise<KubeObject | undefined> {
      const path = await pathOf(refOf(object, namespace));
      if (path === undefined) return undefined;
      const query = `?fieldManager=keelyard&force=true${dryRun ? "&dryRun=All" : "&fieldValidation=Strict"}`;
      return kube.call<KubeObject>("PATCH", path + query, object, { contentType: "application/apply-patch+yaml" });
    },
    patch: (ref, patch): Promise<void> => change("PATCH", ref, patch),
    remove: (ref): Promise<void> => change("DELETE", ref, { propagationPolicy: "Background" }),
  };
}

/** Makes a namespace if need be, and gives it these labels. Keelyard never deletes one. */
export async function ensureNamespace(
  objects: KubeObjects,
  name: string,
  labels?: Record<string, string>,
): Promise<void> {
  const namespace = { apiVersion: "v1", kind: "Namespace", metadata: { name } };
  if (!(await objects.read(refOf(namespace)))) await objects.apply(namespace, "");
  if (labels) await objects.patch(refOf(namespace), { metadata: { labels } });
}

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
  const seen = status.observedGeneration === live.metadata.generation;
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

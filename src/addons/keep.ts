import { type KubeObject, type ObjectRef, refOf, titleOf } from "../kubernetes/object.ts";
import type { ClusterConnection } from "./cluster-connection.ts";

/** Deleting a CRD deletes all its objects, and deleting a namespace all its volume claims. */
const dataKinds = ["CustomResourceDefinition", "PersistentVolumeClaim", "PersistentVolume", "Namespace"];

export const keepAnnotation = { "helm.sh/resource-policy": "keep" };

export function holdsData({ kind }: { kind: string }): boolean {
  return dataKinds.includes(kind);
}

/** Turns off `whenDeleted: Delete`, and undoes the ownership through which it works. */
async function releaseClaims({ objects }: ClusterConnection, set: KubeObject, claims: KubeObject[]): Promise<void> {
  const spec = { persistentVolumeClaimRetentionPolicy: { whenDeleted: "Retain" } };
  await objects.patch(refOf(set, ""), { spec });
  for (const { metadata } of claims) {
    const ownerReferences = metadata.ownerReferences?.filter(({ uid }) => uid !== set.metadata.uid);
    const ref = { apiVersion: "v1", kind: "PersistentVolumeClaim", name: metadata.name };
    await objects.patch({ ...ref, namespace: metadata.namespace ?? "" }, { metadata: { ownerReferences } });
  }
}

/**
 * Prepares these objects for deletion, and gives those that must stay, saying so: what holds data, and what owns a
 * volume claim, which the garbage collector would delete after it.
 */
export async function keepData(
  connection: ClusterConnection,
  addon: string,
  refs: readonly ObjectRef[],
): Promise<ObjectRef[]> {
  if (refs.length === 0) return [];
  const claims = await connection.objects.kube.list<KubeObject>("/api/v1/persistentvolumeclaims");
  const kept = refs.filter(holdsData);
  for (const ref of claims.some(({ metadata }) => metadata.ownerReferences) ? refs : []) {
    const live = holdsData(ref) ? undefined : await connection.objects.read(ref);
    const owned = claims.filter(({ metadata }) => metadata.ownerReferences?.some((o) => o.uid === live?.metadata.uid));
    if (!live || owned.length === 0) continue;
    if (ref.kind === "StatefulSet" && ref.apiVersion === "apps/v1") await releaseClaims(connection, live, owned);
    else kept.push(ref);
  }
  if (kept.length > 0) {
    const message = `${addon} leaves what may hold data: ${kept.map(titleOf).join(", ")}`;
    connection.run.emit({ kind: "note", cluster: connection.cluster, message });
  }
  return kept;
}

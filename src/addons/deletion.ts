import { isDeepStrictEqual } from "node:util";
import { partition } from "../base/collections.ts";
import { identityOf, type KubeObject, type ObjectRef, refOf, titleOf, without } from "../kubernetes/object.ts";
import type { ClusterConnection } from "./cluster-connection.ts";

/** What a step would do to the objects on a cluster. */
export interface Effect {
  /** As they are on the cluster. */
  deleted: KubeObject[];
  /** As the add-on will apply them. */
  written: { ref: ObjectRef; object: KubeObject }[];
  /** What the step deletes or runs that may lose data, as messages name it. */
  losses: string[];
}

/** Deleting a CRD deletes all its objects, and deleting a namespace all its volume claims. */
const keptKinds = ["CustomResourceDefinition", "PersistentVolumeClaim", "PersistentVolume", "Namespace"];

/** Kubernetes' own API groups, and those of the built-in add-ons. Their objects can be made again from the file. */
const settingsGroups =
  /^(|apps|batch|autoscaling|policy|(?!snapshot\.|groupsnapshot\.).*\.k8s\.io|cert-manager\.io|metallb\.io|traefik\.io)$/;

const keepPolicy = "helm.sh/resource-policy";
export const keepAnnotation = { [keepPolicy]: "keep" };

export function isKeptKind({ kind }: { kind: string }): boolean {
  return keptKinds.includes(kind);
}

/** An object of an unknown kind may stand for a database or a bucket, which its operator deletes with it. */
export function mayLoseData({ apiVersion }: { apiVersion: string }): boolean {
  return !settingsGroups.test(apiVersion.replace(/\/?[^/]+$/, ""));
}

/** A reference has a namespace even if its kind has none, and only the live object shows which it is. */
export function isNamedBy(live: KubeObject, ref: ObjectRef): boolean {
  const namespace = live.metadata.namespace ? ref.namespace : "";
  return identityOf({ ...ref, namespace }) === identityOf(refOf(live, ""));
}

/** The live objects that `owns` accepts, of those that `before` names and `after` does not. */
export async function readDropped(
  { objects }: ClusterConnection,
  before: readonly ObjectRef[],
  after: readonly ObjectRef[],
  owns: (live: KubeObject) => boolean,
): Promise<KubeObject[]> {
  const found = await Promise.all(without(before, after).map((ref) => objects.read(ref)));
  return found.flatMap((live) => (live && owns(live) && !after.some((ref) => isNamedBy(live, ref)) ? live : []));
}

function claimsOwnedBy(owner: KubeObject, claims: readonly KubeObject[]): KubeObject[] {
  return claims.filter(({ metadata }) => metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid));
}

async function readClaims({ objects }: ClusterConnection, dropped: readonly KubeObject[]): Promise<KubeObject[]> {
  return dropped.length > 0 ? objects.kube.list<KubeObject>("/api/v1/persistentvolumeclaims") : [];
}

function isStatefulSet({ apiVersion, kind }: KubeObject): boolean {
  return apiVersion === "apps/v1" && kind === "StatefulSet";
}

/** The garbage collector would delete a volume claim after its owner. Only a StatefulSet can be made to let go of it. */
function mustStay(live: KubeObject, claims: readonly KubeObject[]): boolean {
  if (isKeptKind(live) || live.metadata.annotations?.[keepPolicy] === "keep") return true;
  return !isStatefulSet(live) && claimsOwnedBy(live, claims).length > 0;
}

/** What becomes of the objects that an add-on drops. It only reads. */
export async function effectOfDropping(connection: ClusterConnection, dropped: readonly KubeObject[]): Promise<Effect> {
  const claims = await readClaims(connection, dropped);
  const deleted = dropped.filter((live) => !mustStay(live, claims));
  return { deleted, written: [], losses: deleted.filter(mayLoseData).map((live) => titleOf(refOf(live, ""))) };
}

/** Turns off `whenDeleted: Delete`, and undoes the ownership through which it works. */
async function releaseClaims({ objects }: ClusterConnection, set: KubeObject, claims: KubeObject[]): Promise<void> {
  if (claims.length === 0) return;
  await objects.patch(refOf(set, ""), { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: "Retain" } } });
  for (const { metadata } of claims) {
    const ownerReferences = metadata.ownerReferences?.filter(({ uid }) => uid !== set.metadata.uid);
    const ref = { apiVersion: "v1", kind: "PersistentVolumeClaim", name: metadata.name };
    await objects.patch({ ...ref, namespace: metadata.namespace ?? "" }, { metadata: { ownerReferences } });
  }
}

/** Prepares the objects that an add-on drops for deletion. Returns those that must stay, and reports them. */
export async function keepData(
  connection: ClusterConnection,
  addon: string,
  dropped: readonly KubeObject[],
): Promise<KubeObject[]> {
  const claims = await readClaims(connection, dropped);
  const [kept, deleted] = partition(dropped, (live) => mustStay(live, claims));
  for (const set of deleted.filter(isStatefulSet)) await releaseClaims(connection, set, claimsOwnedBy(set, claims));
  if (kept.length > 0) {
    const message = `${addon} leaves what may hold data: ${kept.map((live) => titleOf(refOf(live, ""))).join(", ")}`;
    connection.run.emit({ kind: "note", cluster: connection.cluster, message });
  }
  return kept;
}

/** Kubernetes refuses to change these fields of a StorageClass. Its volumes are not affected when it is made again. */
export async function deleteChangedStorageClasses(
  { objects }: ClusterConnection,
  wanted: readonly KubeObject[],
  owns: (live: KubeObject) => boolean,
): Promise<void> {
  const fixedFields = (object: KubeObject): unknown[] => [
    object.provisioner,
    object.parameters ?? {},
    object.reclaimPolicy ?? "Delete",
    object.volumeBindingMode ?? "Immediate",
  ];
  for (const next of wanted.filter(
    ({ apiVersion, kind }) => apiVersion === "storage.k8s.io/v1" && kind === "StorageClass",
  )) {
    const ref = refOf(next, "");
    const live = await objects.read(ref);
    if (live && owns(live) && !isDeepStrictEqual(fixedFields(live), fixedFields(next))) await objects.remove(ref);
  }
}

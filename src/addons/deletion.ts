import { isDeepStrictEqual } from "node:util";
import { partition } from "../base/collections.ts";
import { merge } from "../base/merge.ts";
import { type Diagnostic, error } from "../diagnostics/diagnostic.ts";
import { identityOf, type KubeObject, type ObjectRef, refOf, titleOf, without } from "../kubernetes/object.ts";
import { listNames } from "../spec/names.ts";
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
  return identityOf({ ...ref, namespace }) === identityOf(refOf(live));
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
  return { deleted, written: [], losses: deleted.filter(mayLoseData).map((live) => titleOf(refOf(live))) };
}

/** Turns off `whenDeleted: Delete`, and undoes the ownership through which it works. */
async function releaseClaims({ objects }: ClusterConnection, set: KubeObject, claims: KubeObject[]): Promise<void> {
  if (claims.length === 0) return;
  await objects.patch(refOf(set), { spec: { persistentVolumeClaimRetentionPolicy: { whenDeleted: "Retain" } } });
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
    const message = `${addon} leaves what may hold data: ${kept.map((live) => titleOf(refOf(live))).join(", ")}`;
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
  for (const next of wanted) {
    if (next.apiVersion !== "storage.k8s.io/v1" || next.kind !== "StorageClass") continue;
    const ref = refOf(next);
    const live = await objects.read(ref);
    if (live && owns(live) && !isDeepStrictEqual(fixedFields(live), fixedFields(next))) await objects.remove(ref);
  }
}

/** The fields through which one object uses another. */
interface User extends KubeObject {
  spec?: {
    ingressClassName?: string;
    parentRefs?: { name: string; namespace?: string }[];
    issuerRef?: { kind?: string; name: string };
    csi?: { driver: string };
    claimRef?: unknown;
    type?: string;
  };
  status?: { phase?: string };
}

interface Use {
  /** The kind that is used. */
  used: string;
  apiVersion: string;
  kind: string;
  uses(user: User, used: KubeObject["metadata"]): boolean;
}

const knownUses: Use[] = [
  {
    used: "IngressClass",
    apiVersion: "networking.k8s.io/v1",
    kind: "Ingress",
    uses: ({ spec, metadata }, { name }) =>
      name === (spec?.ingressClassName ?? metadata.annotations?.["kubernetes.io/ingress.class"]),
  },
  {
    used: "Gateway",
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "HTTPRoute",
    uses: ({ spec, metadata }, gateway) =>
      (spec?.parentRefs ?? []).some(
        ({ name, namespace = metadata.namespace }) => name === gateway.name && namespace === gateway.namespace,
      ),
  },
  {
    used: "ClusterIssuer",
    apiVersion: "cert-manager.io/v1",
    kind: "Certificate",
    uses: ({ spec }, { name }) => spec?.issuerRef?.kind === "ClusterIssuer" && spec.issuerRef.name === name,
  },
  {
    used: "CSIDriver",
    apiVersion: "v1",
    kind: "PersistentVolume",
    uses: ({ spec, status }, { name }) =>
      spec?.csi?.driver === name && spec.claimRef !== undefined && status?.phase !== "Released",
  },
  {
    used: "IPAddressPool",
    apiVersion: "v1",
    kind: "Service",
    uses: ({ spec, metadata }, { name }) =>
      spec?.type === "LoadBalancer" && metadata.annotations?.["metallb.io/ip-allocated-from-pool"] === name,
  },
];

/** Every object of the kind, in all namespaces. None if the cluster does not serve the kind. */
async function listAll({ objects }: ClusterConnection, { apiVersion, kind }: Use): Promise<User[]> {
  const path = await objects.pathOf({ apiVersion, kind, namespace: "any", name: "any" });
  if (!path) return [];
  const items = await objects.kube.list<User>(path.replace("/namespaces/any", "").replace(/\/any$/, ""));
  return items.map((item) => ({ ...item, apiVersion, kind }));
}

/** The object as the steps will leave it, or nothing if they delete it or its owner. */
function afterSteps(live: User, effects: readonly Effect[]): User[] {
  const uids = [live.metadata.uid, ...(live.metadata.ownerReferences ?? []).map(({ uid }) => uid)];
  if (effects.some(({ deleted }) => deleted.some(({ metadata }) => uids.includes(metadata.uid)))) return [];
  const next = effects.flatMap(({ written }) => written).find(({ ref }) => isNamedBy(live, ref));
  return [next ? (merge(live, next.object) as User) : live];
}

/** Refuses to let an add-on delete what something else goes on using. `effects` are those of all the cluster's steps. */
export async function checkInUse(
  connection: ClusterConnection,
  addon: string,
  deleted: readonly KubeObject[],
  effects: readonly Effect[],
): Promise<Diagnostic[]> {
  const problems: Diagnostic[] = [];
  for (const used of deleted) {
    const use = knownUses.find((known) => known.used === used.kind);
    const comesBack = effects.some(({ written }) => written.some(({ ref }) => isNamedBy(used, ref)));
    if (!use || comesBack) continue;
    const staying = (await listAll(connection, use)).flatMap((live) => afterSteps(live, effects));
    const names = staying
      .filter((user) => use.uses(user, used.metadata))
      .map(({ metadata: { namespace, name } }) => (namespace ? `${namespace}/${name}` : name));
    if (names.length === 0) continue;
    problems.push(
      error("addon-in-use", `${titleOf(refOf(used))} of ${addon} would be deleted, and it is still in use`, {
        notes: [`used by ${use.kind} ${listNames(names, 10)}`],
        hint: `delete what uses it, or point that at another ${used.kind}; or put ${addon} back as it was`,
      }),
    );
  }
  return problems;
}

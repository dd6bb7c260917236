import { merge } from "../base/merge.ts";
import { type Diagnostic, error } from "../diagnostics/diagnostic.ts";
import { type KubeObject, refOf, titleOf } from "../kubernetes/object.ts";
import { listNames } from "../spec/names.ts";
import type { ClusterConnection } from "./cluster-connection.ts";
import { type Effect, isNamedBy } from "./deletion.ts";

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
      error("addon-in-use", `${titleOf(refOf(used, ""))} of ${addon} would be deleted, and it is still in use`, {
        notes: [`used by ${use.kind} ${listNames(names, 10)}`],
        hint: `delete what uses it, or point that at another ${used.kind}; or put ${addon} back as it was`,
      }),
    );
  }
  return problems;
}

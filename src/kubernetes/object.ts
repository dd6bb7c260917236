import { isMap } from "../base/json.ts";

export interface KubeObject {
  apiVersion: string;
  kind: string;
  metadata: {
    name: string;
    namespace?: string;
    uid?: string;
    generation?: number;
    labels?: Record<string, string>;
    annotations?: Record<string, string>;
    ownerReferences?: { uid: string }[];
    managedFields?: { manager: string; subresource?: string }[];
  };
  [field: string]: unknown;
}

/** Names an object, and holds nothing of its content. */
export interface ObjectRef {
  apiVersion: string;
  kind: string;
  name: string;
  /** Ignored for a kind that has none. */
  namespace: string;
}

export function isKubeObject(value: unknown): value is KubeObject {
  if (!isMap(value) || !isMap(value.metadata)) return false;
  return [value.apiVersion, value.kind, value.metadata.name].every((part) => typeof part === "string" && part !== "");
}

/** Replaces each `List` with its items. */
export function flattened(documents: readonly unknown[]): unknown[] {
  return documents.flatMap((document) =>
    isMap(document) && String(document.kind).endsWith("List") && Array.isArray(document.items)
      ? flattened(document.items)
      : [document],
  );
}

/** `namespace` applies if the object names none. */
export function refOf({ apiVersion, kind, metadata }: KubeObject, namespace = ""): ObjectRef {
  return { apiVersion, kind, name: metadata.name, namespace: metadata.namespace || namespace };
}

/** The same for every version of an object's API. */
export function identityOf({ apiVersion, kind, namespace, name }: ObjectRef): string {
  return [apiVersion.replace(/\/?[^/]+$/, ""), kind, namespace, name].join("/");
}

export function without(refs: readonly ObjectRef[], others: readonly ObjectRef[]): ObjectRef[] {
  const identities = new Set(others.map(identityOf));
  return refs.filter((ref) => !identities.has(identityOf(ref)));
}

/** How plans and messages name an object. */
export function titleOf({ kind, name }: ObjectRef): string {
  return `${kind}/${name}`;
}

export function withLabels(object: KubeObject, labels: Record<string, string>): KubeObject {
  return { ...object, metadata: { ...object.metadata, labels: { ...object.metadata.labels, ...labels } } };
}

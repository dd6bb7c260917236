import { gunzipSync, gzipSync } from "node:zlib";
import { flattened, identityOf, isKubeObject, type KubeObject, refOf } from "../../kubernetes/object.ts";
import type { Values } from "../addon.ts";
import type { ClusterConnection } from "../cluster-connection.ts";
import { parseDocuments } from "../files.ts";

interface ReleaseSecret {
  metadata: { name: string; namespace: string; resourceVersion: string; labels: Record<string, string> };
  data: { release: string };
}

/** The parts that Keelyard reads of what Helm stores (pkg/release/v1 in Helm's source). */
interface ReleaseBody {
  info: { status: string };
  chart?: { metadata?: { version?: string }; values?: Values };
  config?: Values;
  manifest?: string;
  hooks?: { kind: string; name: string; events?: string[] }[];
}

/** A release's latest revision. It is read from Helm's own Secret, so that an unchanged release needs no `helm`. */
export interface StoredRelease {
  secret: ReleaseSecret;
  body: ReleaseBody;
  /** The deployed revision, which may be this one, an earlier one, or none. */
  deployed: ReleaseBody | undefined;
}

/** Helm's base64 of the gzipped JSON, inside the Secret's own base64. */
function bodyOf({ data }: ReleaseSecret): ReleaseBody {
  return JSON.parse(gunzipSync(Buffer.from(Buffer.from(data.release, "base64").toString(), "base64")).toString());
}

export async function readRelease(
  { objects: { kube } }: ClusterConnection,
  { name, namespace }: { name: string; namespace: string },
): Promise<StoredRelease | undefined> {
  const selector = encodeURIComponent(`owner=helm,name=${name}`);
  const secrets = await kube.list<ReleaseSecret>(`/api/v1/namespaces/${namespace}/secrets?labelSelector=${selector}`);
  const [secret] = secrets.sort((a, b) => Number(b.metadata.labels.version) - Number(a.metadata.labels.version));
  if (!secret) return undefined;
  const body = bodyOf(secret);
  const deployed = secrets.find(({ metadata }) => metadata.labels.status === "deployed");
  return { secret, body, deployed: deployed === secret ? body : deployed && bodyOf(deployed) };
}

export function parseManifest(manifest: string): KubeObject[] {
  return flattened(manifest.split(/^---$/m).flatMap(parseDocuments)).filter(isKubeObject);
}

/** What the release may have on the cluster: after an unfinished upgrade, the objects of both revisions. */
export function objectsOf({ secret, body, deployed = body }: StoredRelease): KubeObject[] {
  const objects = [...new Set([deployed, body])].flatMap(({ manifest = "" }) => parseManifest(manifest));
  return [...new Map(objects.map((object) => [identityOf(refOf(object, secret.metadata.namespace)), object])).values()];
}

/** The names of the Secrets that hold something which is not in the values, such as a password that the chart made up. */
export function generatedSecretsOf(stored: StoredRelease): string[] {
  const values = JSON.stringify([stored.body.config, stored.body.chart?.values]);
  const isGenerated = ({ data, stringData }: KubeObject): boolean => {
    const decoded = Object.values(data ?? {}).map((text) => Buffer.from(String(text ?? ""), "base64").toString());
    const texts = [...decoded, ...Object.values(stringData ?? {}).map(String)];
    return texts.some((text) => !values.includes(JSON.stringify(text).slice(1, -1)));
  };
  return objectsOf(stored).flatMap((object) =>
    object.kind === "Secret" && isGenerated(object) ? object.metadata.name : [],
  );
}

export function deleteHooksOf({ body }: StoredRelease): string[] {
  const hooks = (body.hooks ?? []).filter(({ events }) => events?.some((event) => event.endsWith("-delete")));
  return hooks.map(({ kind, name }) => `${kind}/${name}`);
}

/** Rewrites the revision. The server refuses if anything else has written it since it was read. */
export async function amendRelease(
  { objects: { kube } }: ClusterConnection,
  { secret, body }: StoredRelease,
  status: string,
  manifest = body.manifest,
): Promise<void> {
  const { name, namespace, resourceVersion } = secret.metadata;
  const packed = gzipSync(JSON.stringify({ ...body, info: { ...body.info, status }, manifest })).toString("base64");
  await kube.call("PATCH", `/api/v1/namespaces/${namespace}/secrets/${name}`, {
    metadata: { resourceVersion, labels: { status } },
    data: { release: Buffer.from(packed).toString("base64") },
  });
}

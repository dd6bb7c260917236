import { rm } from "node:fs/promises";
import { error } from "../../diagnostics/diagnostic.ts";
import type { FieldChange } from "../../engine/change.ts";
import { writeKubeconfig } from "../../kubernetes/kubeconfig.ts";
import { identityOf, type KubeObject, type ObjectRef, refOf, withLabels } from "../../kubernetes/object.ts";
import { ensureNamespace } from "../../kubernetes/objects.ts";
import type { Release, Values } from "../addon.ts";
import { type ClusterConnection, type Difference, markLabel, notOurs } from "../cluster-connection.ts";
import { driftOf } from "../drift.ts";
import { holdsData, keepAnnotation, keepData } from "../keep.ts";
import { removeObjects } from "../manifests.ts";
import { differences, mergeValues, nested } from "../values.ts";
import type { WantedRelease } from "../wanted.ts";
import { fetchChart } from "./charts.ts";
import { helm } from "./command.ts";
import { amendRelease, objectsOf, readRelease, type StoredRelease } from "./stored-release.ts";

const chartLabel = "keelyard.dev/chart";

type ReleaseRef = Pick<Release, "name" | "namespace" | "timeout">;

async function allValues({ run }: ClusterConnection, { addon, values }: WantedRelease): Promise<Values> {
  const secrets = Object.entries(addon.secretValues).map(async ([path, ref]) => nested(path, await run.secret(ref)));
  return mergeValues(values, ...(await Promise.all(secrets)));
}

/** JSON is YAML, but for the characters that YAML forbids or takes for line breaks. */
function asYaml(value: unknown): string {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return JSON.stringify(value).replace(/[\u007f-\u009f\u2028\u2029\ufeff\ufffe\uffff]/g, escaped);
}

function isOurs({ run }: ClusterConnection, { secret }: StoredRelease): boolean {
  return secret.metadata.labels[markLabel] === run.mark.id;
}

function chartChanges({ addon, chartKey }: WantedRelease, { secret, body }: StoredRelease): FieldChange[] {
  const before = body.chart?.metadata?.version?.replace(/^v/, "");
  if (addon.version && before !== addon.version) return [{ path: "version", before, after: addon.version }];
  return secret.metadata.labels[chartLabel] === chartKey ? [] : [{ path: "chart" }];
}

/** Undefined where the release is deployed from this chart and these values, and its objects are as it made them. */
export async function inspectRelease(
  connection: ClusterConnection,
  wanted: WantedRelease,
): Promise<Difference | undefined> {
  const { addon } = wanted;
  const values = await allValues(connection, wanted);
  const stored = await readRelease(connection.objects.kube, addon.name, addon.namespace);
  if (!stored) return { action: "create", drift: true };
  if (!isOurs(connection, stored)) {
    if (!addon.takeOver) throw notOurs(addon, `the release ${addon.name} in ${addon.namespace}`);
    return { action: "update", reason: "it is taken over" };
  }
  const changed = differences(stored.body.config ?? {}, values, "values").map((path) => ({ path }));
  const fields = [...chartChanges(wanted, stored), ...changed];
  const { status } = stored.body.info;
  if (status !== "deployed") return { action: "update", fields, reason: `it was left ${status}, and is repaired` };
  if (fields.length === 0) {
    const made = objectsOf(stored).map((object) => withLabels(object, { "app.kubernetes.io/managed-by": "Helm" }));
    const { namespace: name, namespaceLabels: labels } = addon;
    if (labels) made.push({ apiVersion: "v1", kind: "Namespace", metadata: { name, labels } });
    fields.push(...(await driftOf(connection.objects, made, addon)));
  }
  // A secret's value is in no digest, so its change must not pass for the cluster's doing.
  const rotated = changed.some(({ path }) =>
    Object.keys(addon.secretValues).some((key) => path === `values.${key.replaceAll("\\", "")}`),
  );
  return fields.length > 0 ? { action: "update", fields, drift: !rotated } : undefined;
}

async function onCluster(
  connection: ClusterConnection,
  release: ReleaseRef,
  args: string[],
  input?: string,
): Promise<void> {
  const kubeconfig = await writeKubeconfig(connection.access, connection.run);
  try {
    await helm(connection.run, {
      args: [...args, `--namespace=${release.namespace}`, `--timeout=${Math.ceil(release.timeout)}ms`],
      input,
      kubeconfig,
      failure: (reason) =>
        error("helm-failed", `helm could not ${args[0] === "upgrade" ? "install" : "uninstall"} ${release.name}`, {
          notes: reason.split("\n"),
          hint: "fix the cause, or raise `timeout` if it only needs longer; the next run repairs the release",
        }),
    });
  } finally {
    await rm(kubeconfig, { force: true });
  }
}

/** Brings a revision that a crash or a failure left into a state from which Helm goes on. */
async function repair({ objects }: ClusterConnection, stored: StoredRelease): Promise<void> {
  // An install that never finished is done again as an install, over its objects, so that its hooks run.
  if (!stored.deployed) await amendRelease(objects.kube, stored, "uninstalled");
  else if (!["deployed", "failed"].includes(stored.body.info.status))
    await amendRelease(objects.kube, stored, "failed");
}

/** Helm compares with the last deployed revision, and so forgets what only an unfinished one made. */
async function removeDropped(connection: ClusterConnection, release: Release, before: KubeObject[]): Promise<void> {
  const stored = await readRelease(connection.objects.kube, release.name, release.namespace);
  const now = new Set((stored ? objectsOf(stored) : []).map((object) => identityOf(refOf(object, release.namespace))));
  const dropped = before.map((object) => refOf(object, release.namespace)).filter((ref) => !now.has(identityOf(ref)));
  await removeObjects(connection, release, dropped, (live) => belongsTo(release, live));
}

function belongsTo({ name, namespace }: ReleaseRef, { metadata: { annotations = {} } }: KubeObject): boolean {
  return (
    annotations["meta.helm.sh/release-name"] === name && annotations["meta.helm.sh/release-namespace"] === namespace
  );
}

export async function installRelease(connection: ClusterConnection, wanted: WantedRelease): Promise<void> {
  const { addon } = wanted;
  const [chart, values] = [await fetchChart(connection.run, addon), await allValues(connection, wanted)];
  await ensureNamespace(connection.objects, addon.namespace, addon.namespaceLabels);
  const stored = await readRelease(connection.objects.kube, addon.name, addon.namespace);
  const before = stored ? objectsOf(stored) : [];
  if (stored) await repair(connection, stored);
  // An upgrade reads this annotation from the live object, before it deletes one that the chart has dropped.
  for (const object of before.filter(holdsData)) {
    await connection.objects.patch(refOf(object, addon.namespace), { metadata: { annotations: keepAnnotation } });
  }
  const args = [
    ...["upgrade", "--install", addon.name, chart.path, "--values=-", "--reset-values", "--history-max=5"],
    ...["--server-side=true", "--force-conflicts", `--wait=${addon.wait ? "watcher" : "hookOnly"}`],
    `--labels=${markLabel}=${connection.run.mark.id},${chartLabel}=${wanted.chartKey}`,
  ];
  await onCluster(connection, addon, args, asYaml(values));
  if (stored && stored.body.info.status !== "deployed") await removeDropped(connection, addon, before);
}

export async function uninstallRelease(connection: ClusterConnection, release: ReleaseRef): Promise<void> {
  const stored = await readRelease(connection.objects.kube, release.name, release.namespace);
  if (!stored || !isOurs(connection, stored)) return;
  const present = new Map<ObjectRef, KubeObject>();
  for (const object of objectsOf(stored)) {
    const ref = refOf(object, release.namespace);
    const live = await connection.objects.read(ref);
    if (live && belongsTo(release, live)) present.set(ref, object);
  }
  for (const ref of await keepData(connection, release.name, [...present.keys()])) present.delete(ref);
  // An uninstall deletes what the stored manifest lists, and fails on a kind that is no longer served.
  const manifest = [...present.values()].map((object) => `---\n${asYaml(object)}\n`).join("");
  await amendRelease(connection.objects.kube, stored, "uninstalling", manifest);
  await onCluster(connection, release, ["uninstall", release.name, "--wait=watcher"]);
}

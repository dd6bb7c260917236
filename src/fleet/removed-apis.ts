import pLimit from "p-limit";
import { minorNumberOf } from "../base/versions.ts";
import { type Diagnostic, warning } from "../diagnostics/diagnostic.ts";
import { messageOf } from "../diagnostics/failure.ts";
import type { Change } from "../engine/change.ts";
import { kubeClient } from "../kubernetes/client.ts";
import { type DeprecatedApi, deprecatedApisInUse } from "../kubernetes/removed-apis.ts";
import { kindOf } from "./format.ts";
import type { Session } from "./session.ts";

const versionFields = ["version", "min_master_version"];

/** The minor version of Kubernetes that each cluster's control plane is upgraded to, where that is a new minor. */
function upgradesIn({ run }: Session, changes: readonly Change[]): Map<string, number> {
  const upgrades = new Map<string, number>();
  for (const change of changes) {
    const cluster = run.fleet.clusters.get(change.cluster ?? "");
    const field = change.fields?.find(({ path }) => versionFields.includes(path));
    if (!cluster || !field || change.action !== "update" || !/(_cluster|_upgrade)$/.test(change.type)) continue;
    const { kubernetesMinorOf = minorNumberOf } = kindOf(cluster);
    const minor = kubernetesMinorOf(String(field.after));
    if (minor > (kubernetesMinorOf(String(field.before)) || 0)) upgrades.set(cluster.name, minor);
  }
  return upgrades;
}

async function readApis(session: Session, cluster: string): Promise<DeprecatedApi[]> {
  const access = await (await session.connectionOf(cluster)).access(cluster, "own");
  if (!access) throw new Error("it has no API to reach");
  const kube = kubeClient(access, session.run);
  return deprecatedApisInUse(kube).finally(kube.close);
}

async function checkCluster(session: Session, cluster: string, minor: number): Promise<Diagnostic[]> {
  const { run } = session;
  const at = ["clusters", cluster, "version"];
  if (run.sandbox) {
    const step = `look for APIs that 1.${minor} removes`;
    run.emit({ kind: "skipped", unit: "upgrade", cluster, step, reason: "it needs a running cluster" });
    return [];
  }
  try {
    const removed = (await readApis(session, cluster)).filter(({ removedIn }) => removedIn <= minor);
    if (removed.length === 0) return [];
    return [
      warning("api-removed", `clients of ${cluster} call APIs that Kubernetes 1.${minor} no longer serves`, {
        at,
        notes: removed.map(({ name, removedIn }) => `${name}, removed in 1.${removedIn}`),
        hint: "move them to the newer APIs first; the audit log marks their calls with k8s.io/deprecated",
      }),
    ];
  } catch (thrown) {
    run.signal.throwIfAborted();
    return [
      warning("api-removed", `Keelyard can't tell whether ${cluster} uses APIs that Kubernetes 1.${minor} removes`, {
        at,
        notes: [messageOf(thrown)],
        hint: "look for apiserver_requested_deprecated_apis in `kubectl get --raw /metrics`",
      }),
    ];
  }
}

/** Asks each cluster that is about to be upgraded which of the APIs in use its new version removes. */
export async function checkRemovedApis(session: Session, changes: readonly Change[]): Promise<Diagnostic[]> {
  const limit = pLimit(16);
  const upgrades = [...upgradesIn(session, changes)];
  const found = await Promise.all(upgrades.map(([cluster, minor]) => limit(checkCluster, session, cluster, minor)));
  return found.flat();
}

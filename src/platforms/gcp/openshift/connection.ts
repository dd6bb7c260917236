import type { Diagnostic } from "../../../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../../../diagnostics/failure.ts";
import type { ClusterStatus, PlatformStatus } from "../../../engine/status.ts";
import type { ClusterAccess } from "../../../kubernetes/access.ts";
import { KubeError } from "../../../kubernetes/client.ts";
import { nodesReady } from "../../../kubernetes/nodes.ts";
import { clustersOf } from "../../../spec/fleet.ts";
import { listNames } from "../../../spec/names.ts";
import type { Checkup, ConsoleLogin } from "../../platform.ts";
import type { GcpRun } from "../run.ts";
import { apiUrlOf, consoleUrlOf } from "./blueprint.ts";
import { clusterAccess, runningVersion, withCluster } from "./cluster/api.ts";
import type { OpenshiftCluster } from "./groups.ts";
import { preflight } from "./install/preflight.ts";
import { loadAssets } from "./installer/assets.ts";
import { checkVersion, findInstaller } from "./installer/installer.ts";
import { liveMachines } from "./live-machines.ts";
import { hasComeUp, type Notes, readNotes, stageTitles } from "./notes.ts";
import { openshiftCluster } from "./schema.ts";

type Health = Pick<ClusterStatus, "state" | "detail" | "version">;

async function healthOf(run: GcpRun, { blueprint }: Notes, infraId: string, problems: Diagnostic[]): Promise<Health> {
  const { name: cluster, project, masters, workers } = blueprint;
  const live = await liveMachines(run, project, infraId);
  const down = [...masters, ...workers].filter(
    ({ name }) => !live.some((machine) => machine.name === name && machine.running),
  );
  if (down.length > 0) {
    const hasQuorum = down.filter(({ pool }) => pool === undefined).length < masters.length / 2;
    return {
      state: hasQuorum ? "partial" : "failed",
      detail: `not running: ${listNames(down.map(({ name }) => name))}`,
    };
  }
  try {
    const asked = await withCluster(
      run,
      cluster,
      "ask the cluster for its version and nodes",
      async (kube): Promise<Health> => {
        const { ready, detail } = await nodesReady(kube, masters.length + workers.length);
        return { version: await runningVersion(kube), ...(ready ? { state: "ready" } : { state: "partial", detail }) };
      },
    );
    return asked ?? { state: "ready" };
  } catch (thrown) {
    if (!(thrown instanceof KubeError)) throw thrown;
    problems.push(
      ...thrown.diagnostics.map((diagnostic): Diagnostic => ({ ...diagnostic, cluster, severity: "warning" })),
    );
    return { state: "partial", detail: "its machines run, but its API can't be asked from here" };
  }
}

/** Adds to `problems` what kept it from a full answer. */
async function statusOf(run: GcpRun, name: string, problems: Diagnostic[]): Promise<ClusterStatus> {
  const notes = readNotes(run, name);
  const base = { name, platform: "openshift" };
  const failed = run.record.clusters[name]?.last === "failed";
  if (!notes?.assets) return { ...base, state: notes && failed ? "failed" : "absent", outputs: {} };
  const { blueprint, stage, assets, ingressAddress, removing } = notes;
  const outputs = {
    infraId: assets.infraId,
    stage,
    apiUrl: apiUrlOf(blueprint),
    consoleUrl: consoleUrlOf(blueprint),
    ...(ingressAddress && { ingressAddress }),
  };
  const health: Health =
    removing || stage !== "installed"
      ? {
          state: failed ? "failed" : "partial",
          detail: removing ? "its removal was begun" : `next: ${stageTitles[stage]}`,
        }
      : await healthOf(run, notes, assets.infraId, problems);
  return { ...base, ...health, version: health.version ?? assets.installerVersion, outputs };
}

export async function openshiftAccess(run: GcpRun, name: string): Promise<ClusterAccess | undefined> {
  const notes = readNotes(run, name);
  return notes && hasComeUp(notes.stage) && !notes.removing ? clusterAccess(run, name) : undefined;
}

export async function consoleLoginOf(run: GcpRun, name: string): Promise<ConsoleLogin | undefined> {
  const notes = readNotes(run, name);
  if (!notes || !hasComeUp(notes.stage)) return undefined;
  const password = (await loadAssets(run, name))["auth/kubeadmin-password"]?.trim();
  return password ? { url: consoleUrlOf(notes.blueprint), user: "kubeadmin", password } : undefined;
}

export async function openshiftStatus(run: GcpRun, names: readonly string[]): Promise<PlatformStatus> {
  const diagnostics: Diagnostic[] = [];
  return { clusters: await Promise.all(names.map((name) => statusOf(run, name, diagnostics))), diagnostics };
}

/** Only a cluster that is yet to be installed needs the installer and its secrets. */
async function checkUp(run: GcpRun, cluster: OpenshiftCluster): Promise<Checkup> {
  const { name, spec } = cluster;
  const subject = `the install of ${name}`;
  if (readNotes(run, name)?.stage === "installed") return { subject, found: "done", diagnostics: [] };
  try {
    const installer = findInstaller(run, name, spec);
    const found = `${installer.standIn ? "the stand-in installer" : installer.command} ${await checkVersion(installer, name, spec)}`;
    return { subject, found, diagnostics: await preflight(run, cluster) };
  } catch (thrown) {
    return { subject, diagnostics: diagnosticsOf(thrown) };
  }
}

export function checkInstalls(run: GcpRun): Promise<Checkup[]> {
  return Promise.all(clustersOf(run.fleet, openshiftCluster).map((cluster) => checkUp(run, cluster)));
}

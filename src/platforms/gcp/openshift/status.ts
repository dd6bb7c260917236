import type { Diagnostic } from "../../../diagnostics/diagnostic.ts";
import type { ClusterStatus } from "../../../engine/status.ts";
import { KubeError } from "../../../kubernetes/client.ts";
import { nodesReady } from "../../../kubernetes/nodes.ts";
import { listNames } from "../../../spec/names.ts";
import type { GcpRun } from "../run.ts";
import { apiUrlOf, consoleUrlOf } from "./blueprint.ts";
import { withCluster } from "./cluster/connect.ts";
import { runningVersion } from "./cluster/facts.ts";
import { liveMachines } from "./live-machines.ts";
import { type Notes, readNotes } from "./notes.ts";
import { stageTitles } from "./stages.ts";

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
export async function statusOf(run: GcpRun, name: string, problems: Diagnostic[]): Promise<ClusterStatus> {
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

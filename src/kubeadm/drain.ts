import { error } from "../diagnostics/diagnostic.ts";
import { KeelyardError } from "../diagnostics/failure.ts";
import { callApi, drainedAnnotation, findLeader, kubectl, waitFor } from "./api.ts";
import type { Cluster } from "./cluster.ts";
import { type Host, lastLines } from "./host.ts";
import { sh } from "./ssh/script.ts";

/** Lets pods back on a node, unless it was someone else who cordoned it. */
export async function undrain(cluster: Cluster, nodeName: string): Promise<void> {
  await findLeader(cluster);
  const node = cluster.nodes?.get(nodeName);
  if (!node?.drained) return;
  await cordon(cluster, nodeName, null);
  node.drained = false;
}

async function cordon(cluster: Cluster, nodeName: string, cordoned: true | null): Promise<void> {
  const annotations = { [drainedAnnotation]: cordoned && "true" };
  const patch = JSON.stringify({ metadata: { annotations }, spec: { unschedulable: cordoned } });
  await callApi(cluster, `cordoning ${nodeName}`, sh`patch node ${nodeName} --type merge -p ${patch}`);
}

/** kubectl repeats each refusal every few seconds, and ends with lines that say only that the time is up. */
function reasonsIn(output: string): string[] {
  const lines = lastLines(output, 1000);
  const refusals = lines.filter((line) => /will retry|cannot delete/.test(line));
  return (refusals.length > 0 ? refusals : lines).slice(-6);
}

/** Evicts a node's pods within their disruption budgets. If that can't be done, the node goes back into service. */
export async function drain(cluster: Cluster, host: Host, nodeName = host.nodeName): Promise<void> {
  const leader = await findLeader(cluster, host);
  const node = cluster.nodes?.get(nodeName);
  // Pods have nowhere to go from the only node, and on a dead one nothing would ever confirm that they have ended.
  if (!node || cluster.nodes?.size === 1 || (!node.ready && !host.facts?.kubeletRuns)) return;
  if (!node.cordoned) await cordon(cluster, nodeName, true);
  const { drain: options, timeouts } = cluster.settings;
  const deadline = Date.now() + timeouts.drain;
  let output = "";
  const evict = async (): Promise<string[]> => {
    const seconds = Math.max(5, Math.ceil((deadline - Date.now()) / 1000));
    const { code, stderr } = await leader.attempt(
      sh`${kubectl(leader, "0")} drain ${nodeName} --ignore-daemonsets --delete-emptydir-data --timeout ${seconds}s \\
        ${options.force && "--force"} ${!host.joined || !host.facts ? sh`--skip-wait-for-delete-timeout 45` : undefined}`,
    );
    output = code === 0 ? "" : stderr || "kubectl gave no reason";
    return output && !output.includes("declare no controller") ? [output] : [];
  };
  await waitFor(cluster, evict, timeouts.drain);
  if (!output) return;
  await undrain(cluster, nodeName);
  throw new KeelyardError(
    error("drain-blocked", `${nodeName} could not be drained, and is back in service`, {
      notes: reasonsIn(output),
      hint: output.includes("declare no controller")
        ? "nothing would bring these pods back: delete them, or set `drain.force: true`"
        : "make room for its pods elsewhere or ease their disruption budget; `timeouts.drain` sets how long to wait",
    }),
  );
}

import { type Diagnostic, error, warning } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../diagnostics/failure.ts";
import type { Run } from "../../../engine/run.ts";
import { runStep } from "../../../engine/step.ts";
import type { KubeadmRuntime } from "../../../kubeadm/machine-source.ts";
import type { Client } from "../api/client.ts";
import { persist } from "../api/patience.ts";
import { runTask, type TaskCall } from "../api/tasks.ts";
import { type OwnVm, recognise } from "../live/inventory.ts";
import { readAtRest, type VmPlace } from "../live/vm.ts";
import { unitId } from "../notes.ts";

/** What the work on one cluster's VMs shares. */
export interface Workshop {
  run: Run;
  client: Client;
  kubeadm: KubeadmRuntime;
  cluster: string;
  warnings: Diagnostic[];
}

/** Retries after a busy lock or a lost reply. The work must look before it writes. */
export function patiently<Result>({ run }: Workshop, work: () => Promise<Result>): Promise<Result> {
  return persist(work, { tries: 10, signal: run.signal });
}

export async function perform({ client, cluster, warnings }: Workshop, call: TaskCall): Promise<void> {
  for (const text of await runTask(client, call)) {
    const hint = "the task succeeded; its log in Proxmox has more";
    warnings.push(warning("proxmox-task-warning", `${call.action}: ${text}`, { cluster, hint }));
  }
}

/** The VM at rest, or undefined once its id is free or someone else's. Each write follows such a look. */
export async function lookAt({ run, client }: Workshop, place: VmPlace): Promise<OwnVm | undefined> {
  return recognise(run, await readAtRest(client, place));
}

export async function lookAgain(shop: Workshop, vm: OwnVm): Promise<OwnVm> {
  const found = await lookAt(shop, vm);
  if (found) return found;
  const message = `${vm.mark.machine} (VM ${vm.vmid}) went away during this run`;
  throw new KeelyardError(error("proxmox-refused", message, { cluster: shop.cluster, hint: "plan again" }));
}

export function announce<Result>(
  { run, cluster }: Workshop,
  step: string,
  work: () => Promise<Result>,
): Promise<Result> {
  return runStep(run, { unit: unitId, cluster, step }, work);
}

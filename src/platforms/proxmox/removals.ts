import { type Diagnostic, error } from "../../diagnostics/diagnostic.ts";
import type { Change } from "../../engine/change.ts";
import type { Run } from "../../engine/run.ts";
import { compareNames } from "../../spec/names.ts";
import { ownsOtherDisks } from "./live/drives.ts";
import type { OwnVm, VmInventory } from "./live/inventory.ts";
import { recordedVms } from "./recorded-vms.ts";
import { clusterIn, wantedVms } from "./wanted.ts";

export const vmType = "proxmox_vm";

/** A VM to delete, or only to forget if it is gone. */
export interface Removal {
  name: string;
  live: OwnVm | undefined;
  change: Change;
}

/** What `--allow-delete` must name for the loss of a machine, of its data disk, or of its pool's last machine. */
export function guardOf(
  { mark, config, vmid }: OwnVm,
  loss: "machine" | "data" | "pool",
): Pick<Change, "guard" | "pool" | "harmless"> {
  const { cluster, group, role, machine, preparing } = mark;
  if (preparing) return { harmless: true };
  if (role === "controlPlane") return { guard: `${cluster}/${machine}` };
  if (role === "nfs") return { guard: `${cluster}/${group}` };
  return loss !== "machine" || ownsOtherDisks(config, vmid)
    ? { guard: `${cluster}/${group}`, pool: true }
    : { harmless: true };
}

export function checkDeletable({ mark, config, vmid }: OwnVm): Diagnostic[] {
  if (config.protection !== "1" || mark.preparing) return [];
  return [
    error("protected", `${mark.machine} has protection switched on in Proxmox, and this run would delete it`, {
      cluster: mark.cluster,
      hint: `if you mean it, run \`qm set ${vmid} --protection 0\` first`,
    }),
  ];
}

/** The cluster's VMs that the file no longer asks for, or all of them: workers first, and the highest number first. */
export function removalsFor(run: Run, inventory: VmInventory, cluster: string, unit: string, all: boolean): Removal[] {
  const declared = all ? undefined : clusterIn(run.fleet, cluster);
  const staying = new Set(wantedVms(run, declared).map(({ name }) => name));
  const names = new Set([
    ...[...inventory.own.values()].flatMap(({ mark }) => (mark.cluster === cluster ? mark.machine : [])),
    ...Object.entries(recordedVms(run)).flatMap(([name, note]) => (note.cluster === cluster ? name : [])),
  ]);
  const rank = (name: string): number =>
    ["worker", "nfs", "controlPlane"].indexOf(inventory.own.get(name)?.mark.role ?? "");
  return [...names]
    .filter((name) => !staying.has(name))
    .sort((one, other) => rank(one) - rank(other) || compareNames(other, one))
    .map((name) => {
      const live = inventory.own.get(name);
      const keepsPool = live && Object.hasOwn(declared?.spec.nodePools ?? {}, live.mark.group);
      const guard =
        live &&
        (all ? { guard: cluster, neverWorked: live.mark.preparing } : guardOf(live, keepsPool ? "machine" : "pool"));
      const details = guard ?? { reason: "its VM is gone already", harmless: true };
      return { name, live, change: { unit, cluster, type: vmType, name, action: "delete", ...details } };
    });
}

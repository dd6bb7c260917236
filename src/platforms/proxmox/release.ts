import type { Choices } from "../../addresses/choices.ts";
import type { Run } from "../../engine/run.ts";
import { clustersOf } from "../../spec/fleet.ts";
import { ownChoices, withoutEmptyKinds } from "./choices.ts";
import { groupsOf } from "./groups.ts";
import { recordedVms } from "./recorded-vms.ts";
import { proxmoxCluster } from "./schema.ts";

/** The record's choices, without the hosts and addresses of machines that are neither asked for nor still there. */
export function choicesInUse(run: Run): Choices {
  const notes = recordedVms(run);
  const { proxmoxMachines, proxmoxClusters } = ownChoices(run.record.choices);
  const declared = clustersOf(run.fleet, proxmoxCluster);
  const stays = (cluster: string): boolean => declared.some(({ name }) => name === cluster);
  const wanted = new Set(declared.flatMap(groupsOf).flatMap(({ machines }) => machines));
  for (const name of Object.keys(proxmoxMachines)) if (!notes[name] && !wanted.has(name)) delete proxmoxMachines[name];
  for (const cluster of Object.keys(proxmoxClusters)) {
    if (!stays(cluster) && !Object.values(notes).some((note) => note.cluster === cluster))
      delete proxmoxClusters[cluster];
  }
  return withoutEmptyKinds({ ...run.record.choices, proxmoxMachines, proxmoxClusters });
}

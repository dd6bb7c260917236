import { recordOf } from "../cluster.ts";
import { ownerFile } from "../config/backup-files.ts";
import { ownerOf } from "../owner.ts";
import type { Phase } from "../phase.ts";
import { putFile } from "../ssh/script.ts";

/** The record and then the machine say that it is ours, before anything else is done to it. */
export const claimHosts: Phase = {
  title: "mark the machines",
  hosts: ({ hosts }) =>
    hosts.filter((host) => !host.leaving && (!host.recorded || (!host.joined && host.machine.role !== "nfs"))),
  async run(cluster, hosts) {
    for (const host of hosts) host.recorded = { ...recordOf(cluster, host), labels: {}, stamps: { ...host.done } };
    await cluster.updateState(({ machines }) => {
      for (const { name, recorded } of hosts) if (recorded) machines[name] = structuredClone(recorded);
    });
    const owner = JSON.stringify(ownerOf(cluster.run, cluster.declared));
    const nodes = hosts.filter(({ machine }) => machine.role !== "nfs");
    await cluster.each(nodes, (host) => host.change("marking the machine", putFile(ownerFile, owner)));
  },
};

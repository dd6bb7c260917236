import type { Phase } from "../phase.ts";
import { notReset, reset } from "../retire.ts";
import { stopNfs } from "../scripts/nfs.ts";

/** Only machines that the record names, and that have not joined another cluster since. */
export const resetHosts: Phase = {
  title: "reset the machines",
  hosts: ({ hosts }) => hosts.filter((host) => host.recorded),
  run: (cluster, hosts) =>
    cluster.each(hosts, async (host) => {
      if (!host.facts || host.foreign) cluster.warnings.push(notReset(host));
      else if (host.machine.role === "nfs") await host.change("ending the NFS export", stopNfs(cluster.name));
      else await reset(cluster, host);
      await cluster.updateState((state) => delete state.machines[host.name]);
    }),
};

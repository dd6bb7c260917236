import { cloudInitFile, ownHeader } from "../config/host-files.ts";
import type { Phase } from "../phase.ts";
import { putFile } from "../ssh/script.ts";

/**
 * cloud-init makes new host keys whenever the instance id changes. Proxmox derives that id from the VM's settings and
 * from its own host's DNS settings, so a migration or a reboot of the host can change it.
 */
export const keepHostKeys: Phase = {
  title: "tell cloud-init to keep the host keys",
  hosts: ({ hosts }) => hosts.filter((host) => !host.leaving && host.facts?.hostKeyPolicy === "replaced"),
  run: (cluster, hosts) =>
    cluster.each(hosts, async (host) => {
      await host.change("configuring cloud-init", putFile(cloudInitFile, `${ownHeader}ssh_deletekeys: false\n`));
      if (host.facts) host.facts.hostKeyPolicy = "kept";
      await cluster.updateState(({ machines }) => Object.assign(machines[host.name] ?? {}, { keepsHostKey: true }));
    }),
};

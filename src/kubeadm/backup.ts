import { randomUUID } from "node:crypto";
import { apiDown } from "./api.ts";
import type { Cluster } from "./cluster.ts";
import { backupFolder, backupScript } from "./config/backup-files.ts";
import { gatherFacts } from "./gather-facts.ts";
import { sh } from "./ssh/script.ts";

/** Asks each control plane in turn, since etcd gives a snapshot even when the API is down. Gives the archive. */
export function takeBackup(cluster: Cluster): Promise<Buffer> {
  return cluster.step("save etcd and the PKI", async () => {
    await gatherFacts(cluster, { hosts: cluster.joinedControlPlanes, tryOnce: true });
    const joinedControlPlanes = cluster.joinedControlPlanes.filter((host) => host.facts);
    const [first, ...others] = [...new Set([cluster.leader ?? [], joinedControlPlanes].flat())];
    if (!first) throw apiDown(cluster);
    const file = `${backupFolder}/.${randomUUID()}`;
    const script = sh`trap ${`rm -f ${file}`} EXIT
      (set -- ${file}; ${backupScript}) >&2
      cat ${file}`;
    const take = (host: typeof first): Promise<Buffer> => host.ask("saving etcd", script);
    return others.reduce((taken, host) => taken.catch(() => take(host)), take(first));
  });
}

import { randomUUID } from "node:crypto";
import { diagnosticsOf, KeelyardError } from "../diagnostics/failure.ts";
import { apiDown } from "./api.ts";
import type { Cluster } from "./cluster.ts";
import { backupFolder, backupScript } from "./config/backup-files.ts";
import { gatherFacts } from "./gather-facts.ts";
import { sh } from "./ssh/script.ts";

/** Asks each control plane in turn, since etcd gives a snapshot even when the API is down. Gives the archive. */
export async function takeBackup(cluster: Cluster): Promise<Buffer> {
  await gatherFacts(cluster, { hosts: cluster.joinedControlPlanes, tryOnce: true });
  const problems = cluster.joinedControlPlanes.flatMap((host) => host.failure ?? []);
  const reachable = cluster.joinedControlPlanes.filter((host) => host.facts);
  const file = `${backupFolder}/.${randomUUID()}`;
  const script = sh`trap ${`rm -f ${file}`} EXIT
    (set -- ${file}; ${backupScript}) >&2
    cat ${file}`;
  for (const host of new Set(cluster.leader ? [cluster.leader, ...reachable] : reachable)) {
    try {
      return await host.ask("saving etcd", script);
    } catch (thrown) {
      problems.push(...diagnosticsOf(thrown));
    }
  }
  throw problems.length > 0 ? new KeelyardError(problems) : apiDown(cluster);
}

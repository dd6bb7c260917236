import { existsSync, statSync } from "node:fs";
import { mkdir } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { writeAtomically } from "../../base/atomic-write.ts";
import { diagnosticsOf, keelyardError } from "../../diagnostics/failure.ts";
import { readBackup, takeBackup } from "../../kubeadm/backup.ts";
import { type Cluster, recordedCluster } from "../../kubeadm/cluster.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { appliedClusters, backupKey, backupKeyring } from "../kubeadm-clusters.ts";
import type { RunOptions } from "../options.ts";
import type { RunResult } from "../results.ts";
import { withSession } from "../session.ts";

export interface BackupOptions extends RunOptions {
  /** A file for one cluster, or a folder. @default ".keelyard/backups" beside the fleet file */
  out?: string;
}

export interface SavedBackup {
  cluster: string;
  file: string;
  bytes: number;
  /** Of Kubernetes. */
  version: string;
  encrypted: boolean;
}

export interface BackupResult extends RunResult {
  backups: SavedBackup[];
}

function fileFor({ run: { fleet }, name }: Cluster, out: string | undefined, several: boolean): string {
  const isFolder = several || out?.endsWith("/") || statSync(out ?? ".", { throwIfNoEntry: false })?.isDirectory();
  const time = new Date().toISOString().replace(/[-:]|\.\d+/g, "");
  const own = `${[fleet.name, fleet.environment, name, time].filter(Boolean).join("-")}.backup`;
  const file = out === undefined ? join(fleet.dir, ".keelyard/backups", own) : resolve(out, isFolder ? own : "");
  if (!existsSync(file)) return file;
  throw keelyardError("file-exists", `${file} already exists`, { hint: "name another file with --out" });
}

async function save(cluster: Cluster, file: string): Promise<SavedBackup> {
  const keyring = await backupKeyring(cluster.run);
  const archive = await takeBackup(cluster);
  const { version } = await readBackup(archive, `what ${cluster.name} sent`);
  const content = await keyring.seal(backupKey, archive);
  await mkdir(dirname(file), { recursive: true, mode: 0o700 });
  await writeAtomically(file, content, 0o600);
  return { cluster: cluster.name, file, bytes: content.length, version, encrypted: keyring.passphrase !== undefined };
}

/** Saves the etcd and the PKI of each kubeadm cluster as one file. It changes nothing, and takes no lock. */
export function backup(fleet: Fleet, options: BackupOptions = {}): Promise<BackupResult> {
  const empty = { backups: [] as SavedBackup[] };
  return withSession(fleet, options, { command: "backup", takesLock: false, empty }, async (session) => {
    const clusters = await appliedClusters(session);
    const backups: SavedBackup[] = [];
    for (const desired of clusters) {
      await recordedCluster(session.run, desired)
        .use(async (cluster) => {
          const file = fileFor(cluster, options.out, clusters.length > 1);
          await cluster.step("save etcd and the PKI", async () => backups.push(await save(cluster, file)));
        })
        .catch((thrown) => session.report(diagnosticsOf(thrown)));
      session.run.signal.throwIfAborted();
    }
    return { backups };
  });
}

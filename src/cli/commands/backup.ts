import { keelyardError } from "../../diagnostics/failure.ts";
import type { BackupResult } from "../../fleet/operations/backup.ts";
import type { RestoreResult } from "../../fleet/operations/restore.ts";
import {
  defineCommand,
  pathFlag,
  type RunFlags,
  replaceFlag,
  runFlags,
  trustHostKeyFlag,
  type WriteFlags,
  withNames,
  writeFlags,
} from "../command.ts";
import { wrap } from "../layout.ts";
import { operate } from "../operate.ts";

export const backup = defineCommand<RunFlags & { out?: string }, BackupResult>({
  name: "backup",
  summary: "save a kubeadm cluster's etcd and PKI",
  description:
    "Saves each kubeadm cluster as one checksummed file, encrypted if the state is. It holds the cluster's keys and Secrets, and not the data of its volumes.",
  arguments: [{ syntax: "[NAMES]", about: "the clusters (default: all)", complete: "cluster" }],
  flags: [...runFlags, pathFlag("--out <PATH>", "a file, or a folder (default: .keelyard/backups)"), trustHostKeyFlag],
  examples: [
    ["keelyard backup lab --out lab.backup", "save one cluster"],
    ["keelyard backup --out /mnt/backups/", "save every kubeadm cluster"],
  ],
  empty: { backups: [], skipped: [] },
  async run(flags, terminal, [names]) {
    const { backup } = await import("../../fleet/operations/backup.ts");
    const { out } = flags;
    return operate(withNames(flags, names), terminal, (fleet, options) => backup(fleet, { ...options, out }));
  },
  show: ({ backups }) =>
    backups.flatMap(({ cluster, file, bytes, version, encrypted }) => [
      `Saved ${cluster} (${version}, ${(bytes / 1024 ** 2).toFixed(1)} MiB, ${encrypted ? "encrypted" : "not encrypted"}):`,
      `  ${file}`,
    ]),
});

export const restore = defineCommand<WriteFlags & { from?: string; replace?: string[] }, RestoreResult>({
  name: "restore",
  summary: "put a kubeadm cluster back to a backup",
  description:
    "Brings a kubeadm cluster back from a backup, on the same machines or on rebuilt ones. What happened since is lost, so the cluster must be named at the prompt or in --allow-delete. Nothing is reset until the snapshot has been unpacked on a control plane.",
  arguments: [{ syntax: "<CLUSTER>", about: "the cluster", complete: "cluster" }],
  flags: [
    pathFlag("--from <FILE>", "the backup"),
    ...writeFlags.filter(({ syntax }) => !/^--(only|frozen-lock)/.test(syntax)),
    { ...replaceFlag, about: "hosts that were reinstalled, and have new host keys" },
    trustHostKeyFlag,
  ],
  examples: [["keelyard restore lab --from lab.backup", "restore, naming the cluster at the prompt"]],
  empty: { changes: [], skipped: [] },
  async run(flags, terminal, [cluster = ""]) {
    const { from, replace } = flags;
    if (from === undefined) throw keelyardError("usage", "restore needs a backup", { hint: "add --from FILE" });
    const { restore } = await import("../../fleet/operations/restore.ts");
    return operate(flags, terminal, (fleet, options) => restore(fleet, { ...options, cluster, from, replace }));
  },
  show: () => [],
  conclude({ restoredTo, sandbox }, out) {
    if (!restoredTo) return [];
    if (sandbox) return wrap("The backup is sound. A rehearsal has no machine to put it on.", out);
    return wrap(`Restored to ${restoredTo}. Next: \`keelyard plan\` shows how the add-ons differ from the file.`, out);
  },
});

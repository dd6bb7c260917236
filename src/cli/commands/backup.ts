import type { BackupResult } from "../../fleet/operations/backup.ts";
import { defineCommand } from "../command.ts";
import { parseSingle, type RunFlags, runFlags, trustHostKeyFlag } from "../flags.ts";
import { operate } from "../operate.ts";

export const backup = defineCommand<RunFlags & { out?: string }, BackupResult>({
  name: "backup",
  summary: "save a kubeadm cluster's etcd and PKI",
  description:
    "Saves each kubeadm cluster as one checksummed file, encrypted if the state is. It holds the cluster's keys and Secrets, and not the data of its volumes.",
  arguments: [{ syntax: "[NAMES]", about: "the clusters (default: all)", complete: "cluster" }],
  flags: [
    ...runFlags,
    {
      syntax: "--out <PATH>",
      about: "a file, or a folder (default: .keelyard/backups)",
      complete: "file",
      parse: parseSingle,
    },
    trustHostKeyFlag,
  ],
  examples: [
    ["keelyard backup lab --out lab.backup", "save one cluster"],
    ["keelyard backup --out /mnt/backups/", "save every kubeadm cluster"],
  ],
  empty: { backups: [], skipped: [] },
  async run(flags, terminal, [names]) {
    const { backup } = await import("../../fleet/operations/backup.ts");
    return operate(flags, terminal, (fleet, options) =>
      backup(fleet, {
        ...options,
        only: names === undefined ? flags.only : [names, ...(flags.only ?? [])],
        out: flags.out,
      }),
    );
  },
  show: ({ backups }) =>
    backups.flatMap(({ cluster, file, bytes, version, encrypted }) => [
      `Saved ${cluster} (${version}, ${(bytes / 1024 ** 2).toFixed(1)} MiB, ${encrypted ? "encrypted" : "not encrypted"}):`,
      `  ${file}`,
    ]),
});

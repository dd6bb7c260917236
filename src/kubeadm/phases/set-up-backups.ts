import { backupFiles, backupProgram } from "../config/backup-files.ts";
import { writeMarker } from "../markers.ts";
import type { Phase } from "../phase.ts";
import { stopBackupTimer } from "../scripts/reset.ts";
import { putFile, sh } from "../ssh/script.ts";

export const setUpBackups: Phase = {
  title: "set up backups",
  hosts: (cluster) => cluster.controlPlanes.filter((host) => cluster.lacks(host, "backups")),
  run: (cluster, hosts) =>
    cluster.each(hosts, async (host) => {
      const files = backupFiles(cluster.settings);
      const schedule = cluster.settings.backups?.schedule;
      const digest = cluster.wanted(host).backups;
      await host.change(
        "setting up backups",
        sh`${schedule && sh`systemd-analyze calendar ${schedule} >/dev/null`}
          ${stopBackupTimer}
          ${Object.entries(files).map(([path, content]) => putFile(path, content, path === backupProgram ? "755" : "644"))}
          systemctl daemon-reload
          ${schedule && sh`systemctl -q enable --now keelyard-backup.timer`}
          ${writeMarker("backups", digest, Object.keys(files))}`,
      );
      host.done.backups = digest;
    }),
};

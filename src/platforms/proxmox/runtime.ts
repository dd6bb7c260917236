import type { Run } from "../../engine/run.ts";
import type { Unit } from "../../engine/unit.ts";
import { openKubeadm } from "../../kubeadm/connection.ts";
import type { Layout, PlatformRuntime } from "../platform.ts";
import { adoptVms } from "./adopt.ts";
import { examineProxmox } from "./doctor.ts";
import { layOut } from "./layout.ts";
import { describeMachines } from "./machines.ts";
import { unitId } from "./notes.ts";
import { releaseChoices } from "./release.ts";
import { Site } from "./site.ts";
import { proxmoxStatus } from "./status.ts";
import { surplusUnit, vmUnit } from "./units.ts";

export function openProxmox(run: Run): PlatformRuntime {
  const site = new Site(run);
  const kubeadm = openKubeadm(run, {
    platform: "proxmox",
    disposable: true,
    needs: () => [unitId],
    describe: (cluster) => describeMachines(site, cluster),
  });
  return {
    async survey(chosen): Promise<Layout> {
      site.chosen = chosen;
      return layOut(run.fleet, chosen);
    },
    async units(): Promise<Unit[]> {
      const above = await kubeadm.units();
      const joining = above.filter((unit) => unit.makesReady);
      return [vmUnit(site, kubeadm), ...above, surplusUnit(site, kubeadm, joining)];
    },
    status: (clusters) => proxmoxStatus(site, kubeadm, clusters),
    access: kubeadm.access,
    desired: kubeadm.desired,
    doctor: () => examineProxmox(site),
    finish: () => releaseChoices(run),
    markIds: async () => [...new Set((await site.inventory()).namesakes.map(({ mark }) => mark.id))],
    adopt: (request) => adoptVms(site, kubeadm, request),
  };
}

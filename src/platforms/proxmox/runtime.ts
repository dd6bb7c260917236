import type { Run } from "../../engine/run.ts";
import type { Unit } from "../../engine/unit.ts";
import { openKubeadm } from "../../kubeadm/connection.ts";
import type { Layout, PlatformRuntime } from "../platform.ts";
import { adoptVms } from "./adopt.ts";
import { checkUpProxmox } from "./doctor.ts";
import { layOut } from "./layout.ts";
import { describeMachines } from "./machines.ts";
import { unitId } from "./recorded-vms.ts";
import { releaseChoices } from "./release.ts";
import { proxmoxStatus } from "./status.ts";
import { surplusUnit, vmUnit } from "./units.ts";
import { VmCache } from "./vm-cache.ts";

export function openProxmox(run: Run): PlatformRuntime {
  const cache = new VmCache(run);
  const kubeadm = openKubeadm(run, {
    platform: "proxmox",
    disposable: true,
    needs: () => [unitId],
    describe: (cluster) => describeMachines(cache, cluster),
  });
  return {
    async survey(chosen): Promise<Layout> {
      cache.chosen = chosen;
      return layOut(run.fleet, chosen);
    },
    async units(): Promise<Unit[]> {
      const above = await kubeadm.units();
      const joining = above.filter((unit) => unit.makesReady);
      return [vmUnit(cache, kubeadm), ...above, surplusUnit(cache, kubeadm, joining)];
    },
    status: (clusters) => proxmoxStatus(cache, kubeadm, clusters),
    access: kubeadm.access,
    desired: kubeadm.desired,
    doctor: () => checkUpProxmox(cache),
    finish: () => releaseChoices(run),
    markIds: async () => [...new Set((await cache.inventory()).withFleetName.map(({ mark }) => mark.id))],
    adopt: (request) => adoptVms(cache, kubeadm, request),
  };
}

import { diagnosticsOf } from "../../diagnostics/failure.ts";
import { clustersOf } from "../../spec/fleet.ts";
import type { Checkup } from "../platform.ts";
import { apiSettingsOf, clientOf } from "./connect.ts";
import { Datacenter } from "./preflight/datacenter.ts";
import { preflight } from "./preflight/preflight.ts";
import { proxmoxCluster } from "./schema.ts";
import type { VmCache } from "./vm-cache.ts";
import { wantedVms } from "./wanted.ts";

/** Checks what a rebuild of any VM would need, so also the templates of those that exist. */
export async function checkUpProxmox(cache: VmCache): Promise<Checkup[]> {
  const { run } = cache;
  try {
    const inventory = await cache.inventory();
    const datacenter = new Datacenter(await clientOf(run), inventory);
    const requests = clustersOf(run.fleet, proxmoxCluster)
      .flatMap((cluster) => wantedVms(run, cluster))
      .map((wanted) => {
        const live = inventory.own.get(wanted.name);
        return {
          wanted: { ...wanted, host: live?.host ?? wanted.host },
          live,
          host: live?.host ?? wanted.host,
          isCloned: true,
        };
      });
    const { version, ...others } = await preflight(datacenter, requests);
    const { token, username } = apiSettingsOf(run);
    const found = `${await datacenter.version()}, as ${token?.id ?? username}`;
    return [
      { subject: "Proxmox VE", found, diagnostics: [...version, ...inventory.problems] },
      ...Object.entries(others).map(([subject, diagnostics]) => ({ subject: `Proxmox ${subject}`, diagnostics })),
    ];
  } catch (thrown) {
    return [{ subject: "Proxmox VE", diagnostics: diagnosticsOf(thrown) }];
  }
}

import type { Addon } from "../../../../addons/addon.ts";
import { type AddonSource, planAddons } from "../../../../addons/plan.ts";
import { type Change, clustersIn } from "../../../../engine/change.ts";
import type { Goal, PartPlan } from "../../../../engine/plan.ts";
import { clustersOf } from "../../../../spec/fleet.ts";
import { settingsOf } from "../../api/credentials.ts";
import { clusterType } from "../../classes.ts";
import { zonesOf } from "../../dns/zones.ts";
import type { GcpRun } from "../../run.ts";
import { gkeAccess } from "../access.ts";
import { gkeCluster } from "../schema.ts";
import { gkeAddonsOf } from "./list.ts";
import { ingressIp } from "./outputs.ts";

/** `rootChanges` tell which clusters are built, or built again, before their add-ons. */
export function planGkeAddons(run: GcpRun, goal: Goal, rootChanges: readonly Change[]): Promise<PartPlan> {
  const declared = new Map(clustersOf(run.fleet, gkeCluster).map(({ name, spec }) => [name, spec]));
  const built = new Set(
    clustersIn(rootChanges.filter(({ type, action }) => type === clusterType && action !== "update")),
  );
  const source: AddonSource = {
    id: "addons/gke",
    access: (cluster) => gkeAccess(run, cluster),
    async addons(cluster: string): Promise<Addon[]> {
      const spec = declared.get(cluster);
      if (!spec) return [];
      const context = { cluster, project: settingsOf(run).project, mark: run.mark, zones: zonesOf(run.fleet) };
      const byAddress = spec.addons.ingress?.type === "traefik";
      return gkeAddonsOf(spec.addons, {
        ...context,
        ingressIp: byAddress ? await ingressIp(run, cluster, spec) : undefined,
      });
    },
    willBeBuilt: (cluster) => built.has(cluster),
  };
  return planAddons(run, source, goal);
}

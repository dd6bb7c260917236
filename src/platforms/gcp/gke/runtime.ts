import type { ClusterAccess } from "../../../kubernetes/access.ts";
import { clustersOf } from "../../../spec/fleet.ts";
import type { PlatformRuntime } from "../../platform.ts";
import { settingsOf } from "../api/credentials.ts";
import type { GcpRun } from "../run.ts";
import { accessTo } from "./access.ts";
import { addonOutputs, gkeAddonsUnit } from "./addons/runtime.ts";
import { ownClusters } from "./live.ts";
import { gkeCluster } from "./schema.ts";
import { settingsUnits } from "./settings/units.ts";
import { statusOf } from "./status.ts";

/** The clusters themselves are resources of the `gcp` unit. */
export function openGke(run: GcpRun): PlatformRuntime {
  async function access(name: string): Promise<ClusterAccess | undefined> {
    const live = (await ownClusters(run)).get(name);
    return live && accessTo(run, live);
  }

  return {
    access,
    units: async () => [gkeAddonsUnit(run, access), ...settingsUnits(run)],
    async status(names) {
      if (names.length === 0) return { clusters: [] };
      const live = await ownClusters(run);
      const [declared, applied] = [run.fleet, run.applied].map(
        (fleet) => new Map(fleet && clustersOf(fleet, gkeCluster).map(({ name, spec }) => [name, spec])),
      );
      // A pool that the file has gained is not missing, and one that this run has removed is not either.
      const specOf = (name: string) => (run.writable ? declared : applied)?.get(name) ?? declared?.get(name);
      const clusters = names.map(async (name) => {
        const spec = specOf(name);
        const status = statusOf(name, settingsOf(run).project, live.get(name), spec);
        const more = spec && live.has(name) ? await addonOutputs(run, name, spec) : {};
        return { ...status, outputs: { ...status.outputs, ...more } };
      });
      return { clusters: await Promise.all(clusters) };
    },
  };
}

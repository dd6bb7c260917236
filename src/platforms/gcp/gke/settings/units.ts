import type { Unit } from "../../../../engine/unit.ts";
import { clustersOf } from "../../../../spec/fleet.ts";
import { gkeAddonsId, rootChanges } from "../../retiring.ts";
import type { GcpRun } from "../../run.ts";
import { gcpUnitId } from "../../unit.ts";
import { gkeCluster } from "../schema.ts";
import { type DirectUpdate, gatewayApiUnitId, sendUpdates, settingsUnitId } from "./direct-updates.ts";
import { reviewSettings } from "./review.ts";
import { readSources } from "./sources.ts";

function updatesUnit(run: GcpRun, id: string, needs: string[]): Unit {
  let updates: DirectUpdate[] = [];
  return {
    id,
    clusters: clustersOf(run.fleet, gkeCluster).map(({ name }) => name),
    needs: () => needs,
    async plan({ present }) {
      const review = reviewSettings(await readSources(run), present, await rootChanges(run));
      updates = review.updates.filter(({ change }) => change.unit === id);
      return { changes: updates.map(({ change }) => change), diagnostics: [] };
    },
    apply({ clusters }) {
      const due = updates.filter(({ change }) => clusters.includes(change.cluster));
      return sendUpdates(run, due);
    },
    destroy: async () => [],
  };
}

export function settingsUnits(run: GcpRun): Unit[] {
  return [
    updatesUnit(run, settingsUnitId, [gcpUnitId]),
    updatesUnit(run, gatewayApiUnitId, [gcpUnitId, settingsUnitId, gkeAddonsId]),
  ];
}

import { groupsByKey } from "../../../../base/collections.ts";
import type { Change, FieldChange } from "../../../../engine/change.ts";
import { forEachCluster, type Work } from "../../../../engine/plan.ts";
import type { Arguments } from "../../../../tofu/arguments.ts";
import type { GcpRun } from "../../run.ts";
import { sendUpdate } from "../operate.ts";
import { defaultZones, gatewayApi } from "./cluster-settings.ts";
import { type Comparison, resetsOf } from "./compare.ts";
import { matches } from "./paths.ts";
import { type Context, initialValue, liveValue, type Setting } from "./setting.ts";

/** Follows the root. */
export const settingsUnitId = "gcp/settings";
/** Follows the add-ons, whose Gateway must go first. */
export const gatewayApiUnitId = "gcp/gateway-api";

/** A change that Keelyard asks of GKE itself, after OpenTofu's changes. */
export interface DirectUpdate {
  change: Change & { cluster: string };
  location: string;
  /** Left out for an update of the cluster. */
  pool?: string;
  /** GKE takes one setting per request. */
  requests: Arguments[];
}

function fieldOf(setting: Setting, context: Context): FieldChange {
  return { path: setting.argument, before: liveValue(setting, context), after: initialValue(setting, context) };
}

/** The resets of a cluster that the provider can't make. */
export function clusterUpdates(comparison: Comparison): DirectUpdate[] {
  const { type, name, context } = comparison;
  const direct = resetsOf(comparison).filter((setting) => setting.update);
  const byUnit = groupsByKey(direct, (setting) => (setting === gatewayApi ? gatewayApiUnitId : settingsUnitId));
  return [...byUnit].map(([unit, settings]) => ({
    change: {
      unit,
      cluster: name,
      type,
      name,
      action: "update",
      fields: settings.map((setting) => fieldOf(setting, context)),
      guard: settings.some((setting) => setting.guarded) ? name : undefined,
    },
    location: context.cluster.location,
    requests: settings.map(({ update }) => ({ update })),
  }));
}

/**
 * The safeguards that go with a pool's replacement. They need the cluster's name and the replacement needs the pool's,
 * so they are a line of their own, with nothing left to send.
 */
export function lostSafeguards({ type, name, context, differences }: Comparison): DirectUpdate[] {
  const lost = differences.map(({ setting }) => setting).filter(({ guarded }) => guarded);
  if (lost.length === 0) return [];
  const { cluster } = context;
  const change: DirectUpdate["change"] = {
    unit: settingsUnitId,
    cluster: cluster.name,
    type,
    name,
    action: "update",
    fields: lost.map((setting) => fieldOf(setting, context)),
    reason: "the new pool is made without it",
    guard: cluster.name,
  };
  return [{ change, location: cluster.location, requests: [] }];
}

/** GKE moves every pool when its cluster's zones change, so a pool with zones of its own is moved back. */
export function poolZoneUpdates({ type, name, context }: Comparison): DirectUpdate[] {
  const { spec, pool, cluster, livePool } = context;
  const clusterZones = spec.zones ?? defaultZones(cluster);
  if (!pool?.zones || matches(pool.zones, clusterZones)) return [];
  const change: DirectUpdate["change"] = {
    unit: settingsUnitId,
    cluster: cluster.name,
    type,
    name,
    action: "update",
    fields: [{ path: "node_locations", before: clusterZones, after: pool.zones }],
    reason: "GKE moves every pool with its cluster",
  };
  return [{ change, location: cluster.location, pool: livePool?.name, requests: [{ locations: pool.zones }] }];
}

async function send(run: GcpRun, { change, location, pool, requests }: DirectUpdate): Promise<void> {
  for (const request of requests) await sendUpdate(run, { location, cluster: change.cluster, pool }, request);
}

/** Clusters are updated side by side, and each one's updates in turn. */
export function updateDirectly(run: GcpRun, unit: string, updates: readonly DirectUpdate[]): Work {
  const own = updates.filter(({ change }) => change.unit === unit);
  return {
    title: "put settings back",
    unit,
    changes: own.map(({ change }) => change),
    run: (due) =>
      forEachCluster(due, async (cluster) => {
        for (const update of own.filter(({ change }) => change.cluster === cluster)) await send(run, update);
      }),
  };
}

// GKE upgrades the control plane when it is asked to, and the nodes only days or weeks later, unless it is asked too.
import { minorNumberOf } from "../../../base/versions.ts";
import { type Diagnostic, error } from "../../../diagnostics/diagnostic.ts";
import type { Change } from "../../../engine/change.ts";
import { forEachCluster, type Outcome } from "../../../engine/plan.ts";
import { runStep } from "../../../engine/step.ts";
import type { Cluster } from "../../../spec/fleet.ts";
import { compareNames } from "../../../spec/names.ts";
import { addressOf } from "../../../tofu/resource.ts";
import { clusterType, poolType } from "../classes.ts";
import { lastPart } from "../names.ts";
import { findOwnCluster, type GcpRun } from "../run.ts";
import type { LiveCluster, LivePool } from "./api.ts";
import { gkeClusterNamed } from "./defaults.ts";
import { sendUpdate } from "./operate.ts";
import type { GkeSpec } from "./schema.ts";
import { liveClusterOf, type Sources } from "./settings/compare.ts";
import { valueAt } from "./settings/paths.ts";

export const upgradesUnitId = "gcp/upgrades";

export interface UpgradePlan {
  changes: Change[];
  diagnostics: Diagnostic[];
}

function isBelow(version: string | undefined, floor: string | undefined): boolean {
  return version !== undefined && floor !== undefined && /^\d/.test(floor) && compareNames(version, floor) < 0;
}

/** Undefined for a pool whose version is not Keelyard's to raise. */
function floorOf(spec: GkeSpec, { name, autoscaling }: LivePool): string | undefined {
  if (spec.mode === "autopilot") return undefined;
  const pool = Object.hasOwn(spec.nodePools, name) ? spec.nodePools[name] : undefined;
  if (!pool) return autoscaling?.autoprovisioned ? spec.version : undefined;
  return valueAt(pool.overrides, "version") === undefined ? (pool.version ?? spec.version) : undefined;
}

/** The pools that run an older version than the file asks for. */
export function laggingPools(spec: GkeSpec, live: LiveCluster): LivePool[] {
  return (live.nodePools ?? []).filter((pool) => isBelow(pool.version, floorOf(spec, pool)));
}

/** GKE keeps nodes within this many minor versions of their control plane. */
const mostSkew = 2;

function* checkSteps({ name, spec }: Cluster<GkeSpec>, live: LiveCluster): Generator<Diagnostic> {
  const running = minorNumberOf(live.currentMasterVersion);
  const next = Math.max(running, minorNumberOf(spec.version) || 0);
  if (next > running + 1) {
    yield error(
      "version-unavailable",
      `${name} runs 1.${running}, and GKE can't skip a minor on its way to 1.${next}`,
      {
        at: ["clusters", name, "version"],
        hint: `write \`version: "1.${running + 1}"\` and apply that first`,
      },
    );
  }
  for (const [label, { version }] of Object.entries(spec.nodePools)) {
    const at = ["clusters", name, "nodePools", label, "version"];
    const nodes = minorNumberOf(live.nodePools?.find((pool) => pool.name === label)?.version) || minorNumberOf(version);
    if (minorNumberOf(version) > next) {
      const message = `nodes can't be newer than their control plane, which runs 1.${running}`;
      yield error("version-unavailable", message, { at, hint: "raise the cluster's `version` too" });
    } else if (version !== undefined && next > running && next - nodes > mostSkew) {
      const message = `${label} runs 1.${nodes}, which is too old for a control plane of 1.${next}`;
      yield error("version-unavailable", message, { at, hint: "raise the pool's `version`, and apply that first" });
    }
  }
}

/** `rootChanges` tell which clusters and pools are made anew, and so get their version from the start. */
export function planUpgrades(
  sources: Sources,
  selected: readonly string[],
  rootChanges: readonly Change[],
): UpgradePlan {
  const rebuilt = new Set(rootChanges.filter(({ action }) => action !== "update").map(addressOf));
  const plan: UpgradePlan = { changes: [], diagnostics: [] };
  for (const name of selected) {
    const cluster = gkeClusterNamed(sources.fleet, name);
    const live = cluster && liveClusterOf(sources, cluster);
    if (!cluster || !live || rebuilt.has(addressOf({ type: clusterType, name }))) continue;
    plan.diagnostics.push(...checkSteps(cluster, live));
    for (const pool of laggingPools(cluster.spec, live)) {
      const change: Change = {
        unit: upgradesUnitId,
        cluster: name,
        type: poolType,
        name: `${name}/${pool.name}`,
        action: "update",
        fields: [{ path: "version", before: pool.version, after: floorOf(cluster.spec, pool) }],
      };
      if (!rebuilt.has(addressOf(change))) plan.changes.push(change);
    }
  }
  return plan;
}

async function upgradePool(run: GcpRun, cluster: string, name: string): Promise<void> {
  const spec = gkeClusterNamed(run.fleet, cluster)?.spec;
  const live = await findOwnCluster(run, cluster);
  // GKE may have upgraded or deleted the pool since the plan.
  const pool = spec && live && laggingPools(spec, live).find((one) => one.name === name);
  if (!spec || !live || !pool) return;
  const floor = floorOf(spec, pool) ?? "";
  const { currentMasterVersion: master = "" } = live;
  // A minor version alone stands for its newest patch, which may be newer than the control plane's.
  const isMasters = spec.nodePools[name]?.version === undefined || master.startsWith(`${floor}.`);
  const request = { nodeVersion: isMasters ? master : floor, imageType: pool.config?.imageType };
  await runStep(run, { unit: upgradesUnitId, cluster, step: `upgrading the nodes of ${name}` }, () =>
    sendUpdate(run, { location: live.location, cluster, pool: name }, request),
  );
}

/** Clusters are upgraded side by side, and each one's pools in turn. */
export function upgradePools(run: GcpRun, due: readonly Change[]): Promise<Outcome[]> {
  return forEachCluster(due, async (cluster) => {
    for (const change of due.filter((one) => one.cluster === cluster)) {
      await upgradePool(run, cluster, lastPart(change.name));
    }
  });
}

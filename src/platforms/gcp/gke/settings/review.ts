import { type Diagnostic, warning } from "../../../../diagnostics/diagnostic.ts";
import { type Change, overlaps } from "../../../../engine/change.ts";
import { type Cluster, sectionsOf } from "../../../../spec/fleet.ts";
import { compareNames } from "../../../../spec/names.ts";
import { addressOf } from "../../../../tofu/resource.ts";
import { gcpSections } from "../../schema.ts";
import { accountEmailOf } from "../accounts.ts";
import { declarablePools, type LiveCluster } from "../api.ts";
import { gkeClustersOf } from "../defaults.ts";
import type { GkeSpec } from "../schema.ts";
import {
  appliedSpecOf,
  type Comparison,
  compareCluster,
  type Difference,
  liveClusterOf,
  type Sources,
  writtenArguments,
} from "./compare.ts";
import { clusterUpdates, type DirectUpdate, lostSafeguards, poolZoneUpdates } from "./direct-updates.ts";
import { valueAt } from "./paths.ts";
import { liveValue } from "./setting.ts";

export interface Review {
  /** The root's changes. One whose reset opens access, loses data or drops a key now needs its cluster's name. */
  changes: Change[];
  updates: DirectUpdate[];
  /** What the apply leaves different from the file. */
  diagnostics: Diagnostic[];
}

function alters(change: Change | undefined, argument: string): boolean {
  if (change?.action === "replace") return true;
  return change?.fields?.some(({ path }) => overlaps(path, argument)) ?? false;
}

function report({ name, at, context }: Comparison, { setting, kind }: Difference): Diagnostic {
  const label = setting.key?.name ?? setting.argument;
  const value = setting.initial === undefined ? undefined : (liveValue(setting, context) ?? false);
  const isPlain = value !== undefined && typeof value !== "object";
  const shown = isPlain ? `${label}: ${value}` : label;
  const declare = setting.key ? "declare it" : "declare it under `overrides`";
  if (kind === "others") {
    const hint = `${declare} to keep it, or change it back by hand`;
    return warning("not-in-file", `${name} has ${shown}, which the file does not set`, { at, hint });
  }
  const otherwise = setting.fixed ? "" : " with the value that you want";
  const hint = `${declare}${otherwise}, or rename the ${context.pool ? "pool" : "cluster"} so that a new one takes its place`;
  return warning("setting-stays", `${name} keeps ${shown}, which an apply can't take away`, { at, hint });
}

function undeclaredPools(sources: Sources, { name, spec }: Cluster<GkeSpec>, live: LiveCluster): Diagnostic[] {
  return declarablePools(live)
    .filter((pool) => !Object.hasOwn(spec.nodePools, pool.name))
    .filter((pool) => !writtenArguments(sources, "google_container_node_pool", `${name}/${pool.name}`))
    .map((pool) =>
      warning("not-in-file", `${name} has the pool ${pool.name}, which the file does not declare`, {
        at: ["clusters", name, "nodePools"],
        hint: "declare it to keep it, or delete it by hand",
      }),
    );
}

function minorOf(version: unknown): string {
  return /^\d+\.\d+/.exec(String(version))?.[0] ?? "";
}

/** Says nothing where only GKE's own upgrades have taken the cluster past its `version`. */
function loweredVersion(sources: Sources, { name, spec }: Cluster<GkeSpec>, live: LiveCluster): Diagnostic[] {
  const isHigher = (version: unknown): boolean => compareNames(minorOf(version), minorOf(spec.version)) > 0;
  const askedBefore = [
    live.initialClusterVersion,
    appliedSpecOf(sources, name)?.version,
    valueAt(writtenArguments(sources, "google_container_cluster", name), "min_master_version"),
  ];
  if (!minorOf(spec.version) || !isHigher(live.currentMasterVersion) || !askedBefore.some(isHigher)) return [];
  const running = minorOf(live.currentMasterVersion);
  return [
    warning("setting-stays", `${name} runs ${running}, and GKE can't take it back to ${spec.version}`, {
      at: ["clusters", name, "version"],
      hint: `use ${running}, or rename the cluster so that a new one takes its place`,
    }),
  ];
}

function fixedAccount({ fleet }: Sources, cluster: Cluster<GkeSpec>, live: LiveCluster): Diagnostic[] {
  const running = live.autoscaling?.autoprovisioningNodePoolDefaults?.serviceAccount ?? "default";
  const wanted = accountEmailOf(fleet, cluster, sectionsOf(fleet, gcpSections).gcp?.project ?? "");
  const isSame =
    running === wanted || (running === "default" && wanted.endsWith("-compute@developer.gserviceaccount.com"));
  if (!live.autopilot?.enabled || isSame) return [];
  return [
    warning("setting-stays", `the nodes of ${cluster.name} run as ${running}, which Autopilot can't change`, {
      at: ["clusters", cluster.name, "serviceAccount"],
      hint: "name that account, or rename the cluster so that a new one takes its place",
    }),
  ];
}

/** Holds the root's planned changes against the file and the selected clusters as they run. */
export function reviewSettings(sources: Sources, selected: readonly string[], planned: readonly Change[]): Review {
  const byAddress = new Map(planned.map((change) => [addressOf(change), change]));
  const guarded = new Set<Change>();
  const updates: DirectUpdate[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const cluster of gkeClustersOf(sources.fleet).filter(({ name }) => selected.includes(name))) {
    const live = liveClusterOf(sources, cluster);
    const clusterChange = byAddress.get(addressOf({ type: "google_container_cluster", name: cluster.name }));
    if (!live || (clusterChange && clusterChange.action !== "update")) continue;
    for (const comparison of compareCluster(sources, cluster, live)) {
      const change = byAddress.get(addressOf(comparison));
      for (const difference of comparison.differences) {
        const { setting, kind } = difference;
        if (setting.update && kind === "reset") continue;
        const altered = alters(change, setting.argument);
        if (change?.action === "update" && altered && setting.guarded) guarded.add(change);
        // A replacement does not list what it takes away.
        const isLostUnseen = kind === "others" && change?.action === "replace";
        if (isLostUnseen || (kind !== "stated" && !altered)) diagnostics.push(report(comparison, difference));
      }
      updates.push(...clusterUpdates(comparison));
      if (change?.action === "replace") updates.push(...lostSafeguards(comparison));
      if (alters(clusterChange, "node_locations") && !alters(change, "node_locations")) {
        updates.push(...poolZoneUpdates(comparison));
      }
    }
    diagnostics.push(
      ...loweredVersion(sources, cluster, live),
      ...fixedAccount(sources, cluster, live),
      ...undeclaredPools(sources, cluster, live),
    );
  }
  const changes = planned.map((change) => (guarded.has(change) ? { ...change, guard: change.cluster } : change));
  return { changes, updates, diagnostics };
}

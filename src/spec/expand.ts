import { figure } from "../base/numbers.ts";
import { KeelyardError } from "../diagnostics/failure.ts";
import { expandBraces, isPattern } from "./braces.ts";
import { forCluster } from "./interpolate.ts";
import { limits } from "./limits.ts";
import type { Merger } from "./merge.ts";
import { compareNames, listNames } from "./names.ts";
import { type Entry, extentOf, isNull, type Mapping, type Report } from "./tree.ts";

interface Group {
  written: string;
  names: string[];
  entry: Entry;
}

function namesOf(written: string, entry: Entry, report: Report): string[] {
  // A reference that is still here could not be filled in, and that has been reported.
  if (written.includes("${")) {
    report("invalid-name", `${written} cannot be the name of a cluster`, entry.key);
    return [];
  }
  try {
    return expandBraces(written);
  } catch (thrown) {
    if (!(thrown instanceof KeelyardError)) throw thrown;
    for (const { code, message, hint } of thrown.diagnostics) report(code, message, entry.key, hint);
    return [];
  }
}

function reportOverlaps(patterns: readonly Group[], report: Report): void {
  const owners = new Map<string, Group>();
  for (const group of patterns) {
    const again: string[] = [];
    for (const name of group.names) {
      if (owners.has(name)) again.push(name);
      else owners.set(name, group);
    }
    const other = owners.get(again[0] ?? "");
    if (!other) continue;
    const message =
      other === group
        ? `${group.written} yields ${listNames(again)} twice`
        : `${group.written} and ${other.written} both yield ${listNames(again.filter((name) => owners.get(name) === other))}`;
    const hint = "narrow the pattern; settings for one cluster go under its own name, and shared ones in a YAML anchor";
    report("pattern-overlap", message, group.entry.key, hint);
  }
}

/** A layer's keys in the order in which they merge: patterns, then names. Undefined past a limit. */
function groupsOf(layer: Mapping, report: Report): Group[] | undefined {
  const groups: Group[] = [];
  const count = { patterns: 0, names: 0, values: 0 };
  for (const [written, entry] of layer.entries) {
    const names = namesOf(written, entry, report);
    count[isPattern(written) ? "patterns" : "names"] += names.length;
    count.values += names.length * extentOf(entry.value).values;
    if (Math.max(count.patterns, count.names) > limits.clusters) return tooMany(entry, report);
    if (count.values > limits.values) {
      const message = `the clusters come to more than ${figure(limits.values)} values`;
      report("limit-exceeded", message, entry.key, "split the fleet");
      return undefined;
    }
    groups.push({ written, names, entry });
  }
  const patterns = groups.filter(({ written }) => isPattern(written));
  reportOverlaps(patterns, report);
  return [...patterns, ...groups.filter(({ written }) => !isPattern(written))];
}

function tooMany(entry: Entry, report: Report): undefined {
  report("limit-exceeded", `this makes more than ${figure(limits.clusters)} clusters`, entry.key, "split the fleet");
  return undefined;
}

/** Expands and merges the `clusters` of each layer into one entry per cluster, in natural order. */
export function expandClusters(layers: readonly Mapping[], merger: Merger, report: Report): Entry | undefined {
  let section: Entry | undefined;
  let clusters = new Map<string, Entry>();
  for (const layer of layers) {
    const own = layer.entries.get("clusters");
    if (!own) continue;
    if (own.value.kind !== "map") {
      const hint = "give each cluster a key, as in `clusters: { web: { platform: gke } }`";
      // `clusters: null` removes them all. The merger reports it if no earlier layer has any.
      if (isNull(own.value)) merger.put(new Map(section && [["clusters", section]]), "clusters", own);
      else report("invalid-value", "clusters must be a map of names to settings", own.key, hint);
      clusters = new Map();
      continue;
    }
    section ??= own;
    const groups = groupsOf(own.value, report);
    if (!groups) return undefined;
    for (const { names, entry } of groups) {
      for (const name of names)
        merger.put(clusters, name, { key: entry.key, value: forCluster(entry.value, name, report) });
    }
    if (clusters.size > limits.clusters) return tooMany(own, report);
  }
  const entries = new Map([...clusters].sort(([a], [b]) => compareNames(a, b)));
  return section && { key: section.key, value: { kind: "map", span: section.value.span, entries } };
}

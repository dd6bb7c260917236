import { figure } from "../base/numbers.ts";
import { KeelyardError } from "../diagnostics/failure.ts";
import { forCluster, type Scope } from "./interpolate.ts";
import { limits } from "./limits.ts";
import { compareNames, expandBraces, isPattern, listNames, suggest } from "./names.ts";
import { type Entry, extentOf, isNull, type Mapping, type Node, type Report, type Scalar } from "./tree.ts";

/** YAML reads a key without a value as `null`, but the user more likely forgot the value than meant to remove a cluster. */
function isBlank({ value }: Entry): boolean {
  return value.kind === "scalar" && value.text === "";
}

/** Lays one layer over another: maps merge, lists and scalars replace, `null` removes. */
export class Merger {
  /** The offset of each `null` that removed something. Under a pattern, it need do so in only one cluster. */
  readonly #usedNulls = new Set<number>();
  readonly #unusedNulls = new Map<number, { name: string; entry: Entry; siblings: string[] }>();

  /** Sets or removes one key of a map that is being built. */
  put(entries: Map<string, Entry>, name: string, entry: Entry): void {
    const under = entries.get(name);
    const offset = entry.key.start;
    if (!isNull(entry.value)) {
      const merges = under?.value.kind === "map" && entry.value.kind === "map";
      entries.set(name, { key: merges ? under.key : entry.key, value: this.#over(under?.value, entry.value) });
    } else if (entries.delete(name) && !isBlank(entry)) {
      this.#usedNulls.add(offset);
    } else if (!this.#unusedNulls.has(offset)) {
      this.#unusedNulls.set(offset, { name, entry, siblings: entries.size > 1000 ? [] : [...entries.keys()] });
    }
  }

  merge(under: Mapping | undefined, over: Mapping): Mapping {
    const entries = new Map(under?.entries);
    for (const [name, entry] of over.entries) this.put(entries, name, entry);
    return { kind: "map", span: (under ?? over).span, entries };
  }

  #over(under: Node | undefined, over: Node): Node {
    return over.kind === "map" ? this.merge(under?.kind === "map" ? under : undefined, over) : over;
  }

  /** Call it once every layer is merged. */
  reportUnusedNulls(report: Report): void {
    const unused = [...this.#unusedNulls].filter(([offset]) => !this.#usedNulls.has(offset)).map(([, found]) => found);
    for (const { name, entry, siblings } of unused) {
      if (isBlank(entry)) {
        const hint = `give it one ({} is an empty map, and null removes), indent what belongs under it, or delete the line`;
        report("null-removes-nothing", `${name} has no value`, entry.key, hint);
      } else {
        const meant = suggest(name, siblings);
        const hint = meant ? `did you mean ${meant}?` : "delete it";
        report("null-removes-nothing", `null removes nothing, since no earlier layer sets ${name}`, entry.key, hint);
      }
    }
  }
}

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

/** Text from the command line, typed as YAML would type it where that loses nothing. */
function givenScalar(text: string): Scalar {
  let value: Scalar["value"] = text;
  if (text === "true" || text === "false") value = text === "true";
  else if (Number.isFinite(Number(text)) && String(Number(text)) === text) value = Number(text);
  return { kind: "scalar", span: { start: 0, end: 0 }, text, value };
}

/** The variables of each layer in turn, then those of the command line. */
export function variablesOf(
  layers: readonly Mapping[],
  given: Readonly<Record<string, string>>,
  merger: Merger,
  report: Report,
): Omit<Scope, "env"> {
  let declared: Mapping | undefined;
  for (const layer of layers) {
    const entry = layer.entries.get("vars");
    if (entry?.value.kind === "map") declared = merger.merge(declared, entry.value);
    else if (entry)
      report("invalid-value", "vars must be a map of names to values", entry.key, "write it as `vars: { size: 3 }`");
  }
  return {
    declared: declared?.entries ?? new Map<string, Entry>(),
    given: new Map(Object.entries(given).map(([name, text]) => [name, givenScalar(text.replaceAll("\0", ""))])),
  };
}

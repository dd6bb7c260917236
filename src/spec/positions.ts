import type { Diagnostic } from "../diagnostics/diagnostic.ts";
import { listNames, withoutName } from "./names.ts";
import type { Position } from "./text.ts";
import { pathText } from "./wording.ts";

/** Equal for the diagnostics that one mistake under a pattern gives each of its clusters. */
function foldingKey(diagnostic: Diagnostic, cluster: string, clusterNames: ReadonlySet<string | undefined>): string {
  const { severity, code, line, column, path = "", message } = diagnostic;
  // Every cluster's name is removed, since a name such as `a` or `pods` may also be an ordinary word of the message.
  const general = (text: string): string =>
    text.replace(/[\w-]+/g, (word) => (clusterNames.has(word) || withoutName(word, cluster) !== word ? "" : word));
  return JSON.stringify([severity, code, line, column, general(path), general(message).replace(/\d+/g, "")]);
}

/** Drops repeats. A mistake that several clusters have from one line of the file is reported once, with their names. */
export function foldRepeats(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const groups = new Map<string, { first: Diagnostic; clusters: string[] }>();
  const clusterNames = new Set(diagnostics.map(({ cluster }) => cluster));
  const seen = new Set<string>();
  const counts = new Map<string, number>();
  for (const diagnostic of diagnostics) {
    const { cluster, code, message, hint, path, line, column } = diagnostic;
    let key = JSON.stringify([code, message, hint, path, line, column, cluster]);
    if (seen.has(key)) continue;
    seen.add(key);
    if (cluster !== undefined && line !== undefined) {
      // Two similar problems of one cluster must not fold into one, so each is numbered.
      const like = foldingKey(diagnostic, cluster, clusterNames);
      const nth = (counts.get(cluster + like) ?? 0) + 1;
      counts.set(cluster + like, nth);
      key = nth + like;
    }
    const group = groups.get(key) ?? { first: diagnostic, clusters: [] };
    groups.set(key, group);
    if (cluster !== undefined) group.clusters.push(cluster);
  }
  return Array.from(groups.values(), ({ first, clusters }) => {
    if (clusters.length < 2) return first;
    return { ...first, notes: [...(first.notes ?? []), `in ${clusters.length} clusters: ${listNames(clusters)}`] };
  });
}

/** Replaces a diagnostic's `at` with a path, a cluster and a position. */
export function withPosition(
  diagnostic: Diagnostic,
  position: Position | undefined,
  environment: string | undefined,
): Diagnostic {
  const { at, ...rest } = diagnostic;
  const cluster = at?.[0] === "clusters" && at.length > 1 ? String(at[1]) : undefined;
  return {
    ...(cluster !== undefined && { cluster }),
    ...(environment !== undefined && { environment }),
    ...rest,
    ...(at && at.length > 0 && { path: pathText(at) }),
    ...position,
  };
}

import { isMap } from "../base/json.ts";
import { figure } from "../base/numbers.ts";
import { limits } from "./limits.ts";
import type { Report } from "./tree.ts";

/** The offset of the separator that is one too many, if there is one. */
function pastWrittenValues(content: string): number | undefined {
  const separators = /[,[{]|[-:?](?=\s)/g;
  for (let count = 0; separators.test(content); count++) {
    if (count === limits.writtenValues) return separators.lastIndex - 1;
  }
  return undefined;
}

function isCrowdedJson(content: string): boolean {
  try {
    const { clusters } = JSON.parse(content);
    return isMap(clusters) && Object.keys(clusters).length > limits.clusters;
  } catch {
    return false;
  }
}

/** The offset of a `clusters` key that has too many keys right under it, going by their indentation. */
function crowdedClusters(content: string): number | undefined {
  let open: { at: number; outer: number; inner?: number; keys: number } | undefined;
  for (const { 1: spaces = "", 2: key, index } of content.matchAll(/^( *)([^\s#:]+):(?=\s)/gm)) {
    if (!open || spaces.length <= open.outer) {
      open = key === "clusters" ? { at: index + spaces.length, outer: spaces.length, keys: 0 } : undefined;
      continue;
    }
    open.inner ??= spaces.length;
    if (spaces.length === open.inner && ++open.keys > limits.clusters) return open.at;
  }
  return isCrowdedJson(content) ? content.indexOf('"clusters"') : undefined;
}

/** Parsing megabytes of YAML takes seconds, so a file that is plainly past a limit is refused by its look. */
export function reportBulk(content: string, report: Report): boolean {
  const crowded = crowdedClusters(content);
  const start = crowded ?? pastWrittenValues(content);
  if (start === undefined) return false;
  const what = crowded === undefined ? `${figure(limits.writtenValues)} values` : `${figure(limits.clusters)} clusters`;
  report("limit-exceeded", `this holds more than ${what}`, { start, end: start + 1 }, "split the fleet");
  return true;
}

import { isMap } from "../base/json.ts";
import { merge } from "../base/merge.ts";
import type { Values } from "./addon.ts";

/** Merges as Helm merges values files: maps merge, all else replaces, and a null stays to unset the chart's default. */
export function mergeValues(...layers: Values[]): Values {
  return layers.reduce((merged, layer) => merge(merged, layer), {});
}

/** `a.b\.c` and a value give `{ a: { "b.c": value } }`. */
export function nested(path: string, value: unknown): Values {
  const keys = (path.match(/(\\.|[^.\\])+/g) ?? []).map((key) => key.replace(/\\(.)/g, "$1"));
  return keys.reduceRight((inner, key) => ({ [key]: inner }), value) as Values;
}

/** The dotted paths at which two JSON values differ. */
export function differences(before: unknown, after: unknown, path = ""): string[] {
  const keyed =
    (isMap(before) && isMap(after)) ||
    (Array.isArray(before) && Array.isArray(after) && before.length === after.length);
  if (!keyed) return before === after ? [] : [path];
  const left = new Map(Object.entries(before as Values));
  const right = new Map(Object.entries(after as Values));
  return [...new Set([...left.keys(), ...right.keys()])].flatMap((key) =>
    differences(left.get(key), right.get(key), path ? `${path}.${key}` : key),
  );
}

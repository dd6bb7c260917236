import { isMap } from "../../base/json.ts";
export type Tree = Record<string, unknown>;

/** kubeadm's lists of flags, which are added to. In them the last of a name wins. */
const flagLists = new Set(["extraArgs", "kubeletExtraArgs"]);

/** Maps merge, `null` removes, and other values replace. */
export function merge(base: Tree, overrides: Tree = {}): Tree {
  const merged = new Map(Object.entries(base));
  for (const [key, value] of Object.entries(overrides)) {
    const old = merged.get(key);
    if (value === null) merged.delete(key);
    else if (isMap(value)) merged.set(key, merge(isMap(old) ? old : {}, value));
    else if (flagLists.has(key) && Array.isArray(old) && Array.isArray(value)) merged.set(key, [...old, ...value]);
    else merged.set(key, value);
  }
  return Object.fromEntries(merged);
}

import { merge as mergeData } from "../../base/merge.ts";

export type Tree = Record<string, unknown>;

/** kubeadm's lists of flags, which are added to. In them the last of a name wins. */
const flagLists = new Set(["extraArgs", "kubeletExtraArgs"]);

/** Lays the user's overrides over a generated document. A null removes its key. */
export function merge(base: Tree, overrides: Tree = {}): Tree {
  return mergeData(base, overrides, { nullRemoves: true, appends: (key) => flagLists.has(key) });
}

import { isDeepStrictEqual } from "node:util";
import type { Json } from "../support/sandbox.ts";
import { type Edit, entriesOf } from "./platform.ts";

/** Values to try, by the dotted path of their key. */
export type Keys = Record<string, unknown[]>;

/** A map in the file, with its path and the keys that it takes. */
export interface Place {
  path: string;
  map: Json;
  keys: Keys;
}

const valueAt = (map: Json, key: string) => key.split(".").reduce((inner, part) => inner?.[part], map);

function setAt(map: Json, [part, ...rest]: string[], value: unknown): void {
  if (rest.length === 0) {
    map[part] = structuredClone(value);
    return;
  }
  map[part] ??= {};
  setAt(map[part], rest, value);
}

/** Also takes out the maps that this leaves empty. */
function unsetAt(map: Json, [part, ...rest]: string[]): void {
  if (rest.length > 0) unsetAt(map[part], rest);
  if (rest.length === 0 || Object.keys(map[part]).length === 0) delete map[part];
}

function slotsOf(places: Place[]) {
  return places.flatMap(({ path, map, keys }) =>
    Object.entries(keys).map(([key, values]) => ({ path: `${path}.${key}`, map, key, values, now: valueAt(map, key) })),
  );
}

export function setKey(placesOf: (file: Json) => Place[]): Edit {
  return (file, pick) => {
    const slots = slotsOf(placesOf(file)).map((slot) => ({
      ...slot,
      values: slot.values.filter((value) => !isDeepStrictEqual(value, slot.now)),
    }));
    const slot = pick(slots.filter(({ values }) => values.length > 0));
    if (!slot) return undefined;
    const value = pick(slot.values);
    setAt(slot.map, slot.key.split("."), value);
    return `set ${slot.path} to ${JSON.stringify(value)}`;
  };
}

export function unsetKey(placesOf: (file: Json) => Place[]): Edit {
  return (file, pick) => {
    const slot = pick(slotsOf(placesOf(file)).filter(({ now }) => now !== undefined));
    if (!slot) return undefined;
    unsetAt(slot.map, slot.key.split("."));
    return `unset ${slot.path}`;
  };
}

/** Turns a key of one cluster on or off. */
export function toggle(key: string, value: unknown = true): Edit {
  return (file, pick) => {
    const [name, cluster] = pick(entriesOf(file.clusters)) ?? [];
    if (!cluster) return undefined;
    if (cluster[key] === undefined) cluster[key] = structuredClone(value);
    else delete cluster[key];
    return `${cluster[key] ? "set" : "unset"} clusters.${name}.${key}`;
  };
}

/** Maps of named entries, such as each cluster's pools. */
export interface Collection {
  /** The maps that hold the collection, by their path with a final dot. */
  parents(file: Json): [string, Json][];
  key: string;
  names: string[];
  least: number;
  most: number;
  /** What a new entry may be. */
  samples(name: string, file: Json): Json[];
  /** Brings the references to an entry up to date. `to` is left out if the entry is gone. */
  follow?(file: Json, from: string, to?: string): void;
}

export function collectionEdits({ parents, key, names, least, most, samples, follow }: Collection) {
  const sizeOf = (parent: Json) => entriesOf(parent[key]).length;
  const freeIn = (parent: Json) => names.filter((name) => parent[key]?.[name] === undefined);
  const add: Edit = (file, pick) => {
    const [path, parent] = pick(parents(file).filter(([, each]) => sizeOf(each) < most)) ?? [];
    if (!parent) return undefined;
    const name = pick(freeIn(parent));
    const entry = structuredClone(pick(samples(name, file)));
    parent[key] = { ...parent[key], [name]: entry };
    return `add ${path}${key}.${name}: ${JSON.stringify(entry)}`;
  };
  const remove: Edit = (file, pick) => {
    const [path, parent] = pick(parents(file).filter(([, each]) => sizeOf(each) > least)) ?? [];
    if (!parent) return undefined;
    const name = pick(Object.keys(parent[key]));
    unsetAt(parent, [key, name]);
    follow?.(file, name);
    return `remove ${path}${key}.${name}`;
  };
  const rename: Edit = (file, pick) => {
    const [path, parent] = pick(parents(file).filter(([, each]) => sizeOf(each) > 0 && freeIn(each).length > 0)) ?? [];
    if (!parent) return undefined;
    const from = pick(Object.keys(parent[key]));
    const to = pick(freeIn(parent));
    parent[key][to] = parent[key][from];
    delete parent[key][from];
    follow?.(file, from, to);
    return `rename ${path}${key}.${from} to ${to}`;
  };
  return { add, remove, rename };
}

export const topLevel = (file: Json): [string, Json][] => [["", file]];

export const eachCluster = (file: Json): [string, Json][] =>
  entriesOf(file.clusters).map(([name, cluster]) => [`clusters.${name}.`, cluster]);

export function poolPlaces(file: Json, keys: Keys): Place[] {
  return eachCluster(file).flatMap(([path, cluster]) =>
    entriesOf(cluster.nodePools).map(([name, map]) => ({ path: `${path}nodePools.${name}`, map, keys })),
  );
}

export function clusterPlaces(file: Json, keys: Keys): Place[] {
  return entriesOf(file.clusters).map(([name, map]) => ({ path: `clusters.${name}`, map, keys }));
}

export const dropApprovals: Edit = (file) => {
  if (!file.removed && !file.replaced) return undefined;
  delete file.removed;
  delete file.replaced;
  return "take out removed and replaced";
};

/** Plain objects, which need no download. */
export const manifestsAddon = {
  settings: { objects: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "settings" } }] },
};

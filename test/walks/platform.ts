import type { SandboxSeed } from "../../src/sandbox/sandbox.ts";
import type { Json, TestSandbox } from "../support/sandbox.ts";

/** The sandbox's rows, by table and key. */
export type World = Record<string, Record<string, Json>>;

/** Something that exists in the world, in the terms of the safety rules. */
export interface Thing {
  id: string;
  kind: string;
  name: string;
  cluster?: string;
  /** The name that allows its loss, beside its cluster's. Left out for what is known to be harmless. */
  guard?: string;
  /** What `protect` does for it: forbid its loss, or ask for its exact name. */
  protection?: "forbidden" | "exact name";
  healthy: boolean;
  /** The ids of what it needs to work. */
  uses?: string[];
  /** The id of the thing whose loss takes this one along. */
  partOf?: string;
  /** The id of a thing that can't be had without this one. */
  comesWith?: string;
  nodes?: number;
}

/** For each resource, its values by dotted path. */
export type Settings = Record<string, Record<string, unknown>>;

/** Chooses one of the options, or gives undefined if there is none. */
export type Pick = <Option>(options: readonly Option[]) => Option;

/** Changes the file, and says how. It gives undefined, and changes nothing, where it does not apply. */
export type Edit = (file: Json, pick: Pick, things: Thing[]) => string | undefined;

/** Changes the world behind Keelyard's back, and says how. */
export type HandChange = (sandbox: TestSandbox, pick: Pick, things: Thing[]) => Promise<string | undefined>;

export type Weighted<Item> = Record<string, [weight: number, Item]>;

/** A fleet file that walks start from. */
export interface Start {
  weight: number;
  file: Json;
  /** Whether the walk begins with this file applied. */
  applied: boolean;
  /** With `--sandbox`, which skips the steps inside machines and ignores `state`. Otherwise as against a real cloud. */
  rehearsal: boolean;
}

/** The moment at which a healthy thing went. */
export interface Loss {
  thing: Thing;
  /** What was left just afterwards. */
  left: Thing[];
}

/** What the walks know of a platform. It is written from the manual, and shares no code with the product. */
export interface Platform {
  name: string;
  seed: SandboxSeed;
  starts: Record<string, Start>;
  edits: Weighted<Edit>;
  /** Follows each edit, to keep the file valid. */
  complete?(file: Json): void;
  /** The variables that each command gets, such as those that the file's secrets name. */
  env?: Record<string, string>;
  handChanges: Weighted<HandChange>;
  /** Globs for the calls to fail, or to kill a run at. */
  calls: string[];
  /** The codes with which a run may turn down a file that the edits can make. */
  rejections: string[];
  /** The kinds of things that are not compared with a first apply of this file. */
  uncompared?(file: Json): string[];
  /** Whether the world and the file bear out an error of another code. */
  isTrueError?(error: Json, world: World, file: Json): boolean;
  /** Whether each apply is compared with a first apply, or only the last one of a walk. */
  firstApplyIsCheap: boolean;
  things(world: World): Thing[];
  /** What exists once the file is applied, as `KIND NAME`. */
  wanted(file: Json): string[];
  /** What the file declares as someone else's, as `KIND NAME`. */
  existing(file: Json): string[];
  /** Whether the file still has what this name of a guard stands for. */
  declares(file: Json, name: string): boolean;
  /** Whether the file asks for something that this cluster can only get by being replaced. */
  mustReplace(file: Json, cluster: string, world: World): boolean;
  /** What should have been healthy before this went, and was not. Undefined if the loss needs no successor. */
  gaps(loss: Loss, file: Json): string[] | undefined;
  /** By `KIND NAME`, without ids, times and the choices of the lock file. */
  settings(world: World): Settings;
  /** Some of those settings, as the manual says that the file sets them. */
  expected(file: Json): Settings;
  /** The paths of settings that the service can't take back. */
  irreversible: RegExp;
}

export const labelOf = ({ kind, name }: Thing) => `${kind} ${name}`;

export const rowsOf = (world: World, table: string): Json[] => Object.values(world[table] ?? {});

export const entriesOf = (map: Json): [string, Json][] => Object.entries(map ?? {});

/** Services leave out what is empty, zero or false at will, so those values are left out here. */
export function flatten(value: Json, path = ""): Record<string, unknown> {
  if (Array.isArray(value) && value.every((item) => typeof item !== "object")) {
    return flatten([...value].sort().join(","), path);
  }
  if (typeof value !== "object" || value === null) return value && value !== "0" ? { [path]: String(value) } : {};
  return Object.assign({}, ...entriesOf(value).map(([key, part]) => flatten(part, path ? `${path}.${key}` : key)));
}

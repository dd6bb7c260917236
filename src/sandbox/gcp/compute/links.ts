import { isFields } from "../requests.ts";
import type { ParsedPath } from "./collection.ts";

export const linkTo = (path: string): string => `https://www.googleapis.com/compute/v1/${path}`;

/** `projects/...` from a full or a partial URL. */
export const pathOf = (link: string): string => link.slice(Math.max(0, link.search(/(?<=^|\/)projects\//)));

export function parsePath(path: string): ParsedPath {
  const [, project = "", kind, place] = path.split("/");
  const scope = kind === "global" ? `projects/${project}/global` : `projects/${project}/${kind}/${place}`;
  return {
    project,
    scope,
    path,
    ...(kind === "regions" && { region: place }),
    ...(kind === "zones" && { zone: place }),
  };
}

export const collectionIn = (path: string): string => path.split("/").at(-2) ?? "";

const link =
  /^(?:https?:\/\/\S+?\/(?:v1|beta)\/)?\/?(projects\/[^/\s]+\/)?((?:global|(?:regions|zones)\/[^/\s]+)\/[a-zA-Z]+\/[^/\s]+)$/;

/** Fields that hold the user's text, or that say what a resource is rather than what it uses. */
const plainFields = new Set(["description", "labels", "metadata", "annotations", "selfLink", "selfLinkWithId"]);

/** A copy of `value` in which each link, partial ones too, is what `visit` makes of its path. */
export function mapLinks<T>(value: T, project: string, visit: (path: string) => string): T {
  if (typeof value === "string") {
    const [, owner = `projects/${project}/`, rest] = link.exec(value) ?? [];
    return rest ? (visit(owner + rest) as T) : value;
  }
  if (Array.isArray(value)) return value.map((item) => mapLinks(item, project, visit)) as T;
  if (!isFields(value)) return value;
  const entries = Object.entries(value);
  return Object.fromEntries(
    entries.map(([key, item]) => [key, plainFields.has(key) ? item : mapLinks(item, project, visit)]),
  ) as T;
}

const cache = new WeakMap<object, Set<string>>();

/** The paths that a stored row links to. Rows are frozen, so the answer can be cached. */
export function linksOf(row: object): Set<string> {
  let paths = cache.get(row);
  if (!paths) {
    const found = new Set<string>();
    mapLinks(row, "", (path) => found.add(path) && path);
    paths = found;
    cache.set(row, paths);
  }
  return paths;
}

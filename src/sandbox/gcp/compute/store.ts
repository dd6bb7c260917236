import type { Refusal, Scene } from "../../frame/emulator.ts";
import { regionOf } from "../catalogue.ts";
import { googleError } from "../errors.ts";
import { dropPolicy } from "../iam/policy.ts";
import { checkLabels } from "../labels.ts";
import { findProject } from "../projects/project.ts";
import { type Amounts, charge } from "../quotas.ts";
import { digest, type Fields, merged, randomId, timestamp } from "../requests.ts";
import { type Collection, type ComputeResource, computeResources, type ParsedPath } from "./collection.ts";
import { hostOf } from "./host-projects.ts";
import { collectionIn, linksOf, linkTo, mapLinks, parsePath, pathOf } from "./links.ts";

export { linkTo, pathOf };

/** Every emulated collection by name, filled once as the emulator is put together. */
export const collections = new Map<string, Collection>();

export const notFound = (path: string): Refusal => googleError(404, `The resource '${path}' was not found`);

export const invalidField = (field: string, value: unknown, why: string): Refusal =>
  googleError(400, `Invalid value for field 'resource.${field}': '${value ?? ""}'. ${why}`, "invalid");

export function inUse(path: string, user: string): Refusal {
  const noun = collections
    .get(collectionIn(path))
    ?.kind.replace("compute#", "")
    .replace(/[A-Z]/g, (c) => `_${c.toLowerCase()}`);
  return googleError(
    400,
    `The ${noun} resource '${path}' is already being used by '${user}'`,
    "resourceInUseByAnotherResource",
  );
}

export function checkName(name: unknown, field = "name"): string {
  if (typeof name === "string" && /^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(name)) return name;
  throw invalidField(field, name, "Must be a match of regex '(?:[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?)'");
}

/** A copy. */
export function readResource<T extends ComputeResource>({ world }: Scene, path: string): T {
  const resource = computeResources(world).get(path);
  if (!resource) throw notFound(path);
  return resource as T;
}

/** The stored resources that link to `path`. */
export function usersOf({ world }: Scene, path: string): ComputeResource[] {
  return computeResources(world)
    .list()
    .filter((row) => linksOf(row).has(path));
}

function collectionNamed(name: string): Collection {
  const collection = collections.get(name);
  if (!collection) throw new Error(`no collection is named ${name}`);
  return collection;
}

const serverFields =
  "kind id selfLink selfLinkWithId creationTimestamp region zone fingerprint labelFingerprint params".split(" ");

/** What a request may set. */
export function writableFields(collection: Collection, body: Fields): Fields {
  const allowed = `name description ${collection.fields}`.split(/\s+/);
  const entries = Object.entries(body).filter(([key]) => !serverFields.includes(key));
  const unknown = entries.find(([key, value]) => value !== null && !allowed.includes(key));
  if (unknown)
    throw googleError(
      400,
      `Invalid JSON payload received. Unknown name "${unknown[0]}": Cannot find field.`,
      "invalid",
    );
  return Object.fromEntries(entries);
}

/** `scope` is `projects/P/global`, `projects/P/regions/R` or `projects/P/zones/Z`. Gives the new path. */
export function insertResource(scene: Scene, scope: string, collectionName: string, body: Fields): string {
  const collection = collectionNamed(collectionName);
  const path = `${scope}/${collectionName}/${checkName(body.name)}`;
  if (computeResources(scene.world).has(path)) throw googleError(409, `The resource '${path}' already exists`);
  const { region, zone } = parsePath(path);
  const identity = {
    kind: collection.kind,
    id: randomId(),
    creationTimestamp: timestamp(scene.now),
    selfLink: linkTo(path),
    ...(region && { region: linkTo(scope) }),
    ...(zone && { zone: linkTo(scope) }),
  };
  const given = merged(structuredClone(collection.defaults), writableFields(collection, body));
  saveResource(scene, path, { ...given, ...identity } as ComputeResource);
  return path;
}

/** Checks a new or changed resource, and stores it. */
export function saveResource(scene: Scene, path: string, given: ComputeResource): void {
  const table = computeResources(scene.world);
  const collection = collectionNamed(collectionIn(path));
  const where = parsePath(path);
  const before = table.peek(path);
  const resource = mapLinks(given, where.project, (target) => {
    const kind = collectionIn(target);
    const publicImage = kind === "images" && !findProject(scene, parsePath(target).project);
    const known = before !== undefined && linksOf(before).has(target);
    if (collections.has(kind) && !publicImage && !known && !table.has(target)) throw notFound(target);
    const owner = parsePath(target).project;
    if (/^(sub)?networks$/.test(kind) && !known && owner !== where.project && hostOf(scene, where.project) !== owner) {
      throw invalidField(
        kind.slice(0, -1),
        target,
        "Cross-project references are allowed only to the Shared VPC host.",
      );
    }
    return linkTo(target);
  });
  checkLabels(resource.labels);
  if (String(resource.description ?? "").length > 2048)
    throw invalidField("description", "...", "Must be at most 2048 characters.");
  collection.prepare?.(scene, resource, where, before);
  const fields = collection.fields.split(/\s+/);
  if (fields.includes("labels")) resource.labelFingerprint = digest(resource.labels ?? {}, "base64");
  if (fields.includes("fingerprint")) resource.fingerprint = digest({ ...resource, fingerprint: "" }, "base64");
  if (collection.usage) chargeFor(scene, where, collection.usage(resource));
  // Compute leaves an empty list out.
  const kept = Object.entries(resource).filter(([, value]) => !Array.isArray(value) || value.length > 0);
  table.set(path, Object.fromEntries(kept) as ComputeResource);
}

function chargeFor(scene: Scene, where: ParsedPath, amounts: Amounts): void {
  const region = where.region ?? regionOf(where.zone ?? "global");
  const excess = charge(scene, where.project, region, where.path, amounts);
  if (!excess) return;
  throw googleError(
    403,
    `Quota '${excess.metric}' exceeded.  Limit: ${excess.limit.toFixed(1)} in region ${region}.`,
    "quotaExceeded",
  );
}

export function removeResource(scene: Scene, path: string): void {
  const collection = collectionNamed(collectionIn(path));
  collection.release?.(scene, readResource(scene, path), parsePath(path));
  const user = usersOf(scene, path).find(({ selfLink }) => selfLink !== linkTo(path));
  if (user) throw inUse(path, pathOf(user.selfLink));
  chargeFor(scene, parsePath(path), {});
  dropPolicy(scene, path);
  computeResources(scene.world).delete(path);
}

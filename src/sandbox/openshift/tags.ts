import { z } from "zod";
import { type Call, defineTable, type Scene } from "../frame/emulator.ts";
import { badRequest, bodyOf, digest, type Fields, type GcpService, googleError, randomId, route } from "../gcp/api.ts";
import { buckets } from "../gcp/storage/objects.ts";

interface TagValue {
  name: string;
  parent: string;
  shortName: string;
  namespacedName: string;
}

interface TagBinding {
  name: string;
  parent: string;
  tagValue: string;
  tagValueNamespacedName: string;
}

const base = "/cloudresourcemanager/v3";
const tagValues = defineTable<TagValue>("openshift/tag-values");
const tagBindings = defineTable<TagBinding>("openshift/tag-bindings");

const idOf = (name: string): number => 1e11 + (parseInt(digest(name).slice(0, 10), 16) % 9e11);

export function addTag(scene: Scene, parent: string, key: string, value: string): void {
  const namespacedName = `${parent}/${key}/${value}`;
  const name = `tagValues/${idOf(namespacedName)}`;
  tagValues(scene).set(name, { name, parent: `tagKeys/${idOf(`${parent}/${key}`)}`, shortName: value, namespacedName });
}

export function hasTag(scene: Scene, namespacedName: string): boolean {
  return tagValues(scene).has(`tagValues/${idOf(namespacedName)}`);
}

/** Google does not tell a tag that is absent from one that the caller may not see. */
function findTag(scene: Scene, name: string): TagValue {
  const found = tagValues(scene).find((value) => value.name === name || value.namespacedName === name);
  if (!found) throw googleError(403, `Permission denied on resource '${name}' (or it may not exist).`);
  return found;
}

/** Compute takes them as `tagKeys/N: tagValues/N`. */
export function checkTags(scene: Scene, tags: Fields | undefined): void {
  for (const [key, value] of Object.entries(tags ?? {})) {
    if (findTag(scene, String(value)).parent !== key)
      throw badRequest(`The tag value ${value} is not one of ${key}.`, "invalid");
  }
}

/** Only buckets are emulated as parents. */
function bindingsOn(scene: Scene, parent: string): TagBinding[] {
  const name = /^\/\/storage\.googleapis\.com\/projects\/_\/buckets\/(.+)$/.exec(parent)?.[1] ?? "";
  if (!buckets(scene).has(name))
    throw googleError(403, `Permission denied on resource '${parent}' (or it may not exist).`);
  return tagBindings(scene).filter((binding) => binding.parent === parent);
}

function done(type: string, response?: object): object {
  return {
    name: `operations/rctb.global.${randomId()}`,
    done: true,
    response: { "@type": `type.googleapis.com/${type}`, ...response },
  };
}

function bind(call: Call): object {
  const request = z.object({
    parent: z.string(),
    tagValue: z.string().optional(),
    tagValueNamespacedName: z.string().optional(),
  });
  const { parent, tagValue, tagValueNamespacedName } = request.parse(bodyOf(call));
  const tag = findTag(call, tagValue ?? tagValueNamespacedName ?? "");
  if (bindingsOn(call, parent).some((binding) => findTag(call, binding.tagValue).parent === tag.parent)) {
    throw googleError(409, "A binding already exists between the given resource and TagValue.");
  }
  const name = `tagBindings/${encodeURIComponent(parent)}/${tag.name}`;
  const binding = { name, parent, tagValue: tag.name, tagValueNamespacedName: tag.namespacedName };
  tagBindings(call).set(decodeURIComponent(name), binding);
  return done("google.cloud.resourcemanager.v3.TagBinding", binding);
}

function unbind(call: Call): object {
  const key = `tagBindings/${call.param("name")}`;
  if (!tagBindings(call).has(key)) throw googleError(404, "Requested entity was not found.");
  tagBindings(call).delete(key);
  return done("google.protobuf.Empty");
}

function list(call: Call): object {
  const found = bindingsOn(call, call.query.get("parent") ?? "");
  return found.length > 0 ? { tagBindings: found } : {};
}

export const tags: GcpService = {
  endpoints: { TAGS: `${base}/`, TAGS_LOCATION: `${base}/` },
  routes: [
    route("cloudresourcemanager.tagValues.getNamespaced", `GET ${base}/tagValues/namespaced`, (call) =>
      findTag(call, call.query.get("name") ?? ""),
    ),
    route("cloudresourcemanager.tagBindings.create", `POST ${base}/tagBindings`, bind),
    route("cloudresourcemanager.tagBindings.list", `GET ${base}/tagBindings`, list),
    route("cloudresourcemanager.tagBindings.list", `GET ${base}/tagBindings/`, list),
    route("cloudresourcemanager.tagBindings.delete", `DELETE ${base}/tagBindings/{name*}`, unbind),
  ],
};

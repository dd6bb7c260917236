import type { Call, Route } from "../../frame/emulator.ts";
import { googleError } from "../errors.ts";
import { bodyOf, type Fields, merged, namedBy, route } from "../requests.ts";
import { type Collection, type ComputeResource, computeResources } from "./collection.ts";
import { collectionIn, parsePath, pathOf } from "./links.ts";
import { aggregatedListOf, listOf } from "./lists.ts";
import { operate } from "./operations.ts";
import { projectPath, scopeOf, scopePaths } from "./scopes.ts";
import { insertResource, invalidField, readResource, removeResource, saveResource, writableFields } from "./store.ts";

function checkFingerprint(given: unknown, current: unknown): void {
  if (given && given !== current) throw googleError(412, "Invalid fingerprint.");
}

function setLabels(_: unknown, resource: ComputeResource, body: Fields): void {
  if (body.labelFingerprint !== resource.labelFingerprint) {
    throw googleError(412, "Labels fingerprint either invalid or resource labels have changed");
  }
  resource.labels = body.labels ?? undefined;
}

/** The calls that every Compute collection answers, and the collection's own. */
export function collectionRoutes(collection: Collection): Route[] {
  const { name, kind } = collection;
  const id = `compute.${name}`;
  const pathIn = (call: Call): string => `${scopeOf(call)}/${name}/${call.param("name")}`;
  const present = (call: Call, resource: ComputeResource): ComputeResource =>
    (collection.present?.(call, resource, parsePath(pathOf(resource.selfLink))) as ComputeResource) ?? resource;
  const under = (call: Call, prefix: string): ComputeResource[] => {
    const table = computeResources(call.world);
    const paths = table.keys(prefix).filter((path) => collectionIn(path) === name);
    return paths.map((path) => present(call, table.peek(path) as ComputeResource));
  };

  function insert(call: Call): object {
    const scope = scopeOf(call);
    const body = bodyOf(call);
    return operate(call, "insert", `${scope}/${name}/${body.name}`, () => insertResource(call, scope, name, body));
  }

  function edit(
    call: Call,
    verb: string,
    change: (resource: ComputeResource, body: Fields) => ComputeResource,
  ): object {
    const path = pathIn(call);
    const resource = readResource(call, path);
    return operate(call, verb, path, () => saveResource(call, path, change(resource, bodyOf(call))));
  }

  const rewrite =
    (verb: "patch" | "update") =>
    (call: Call): object =>
      edit(call, verb, (resource, body) => {
        checkFingerprint(body.fingerprint, resource.fingerprint);
        if ((body.name ?? resource.name) !== resource.name)
          throw invalidField("name", body.name, "It cannot be changed.");
        const cleared = verb === "patch" ? [] : `description ${collection.fields}`.split(/\s+/);
        const kept = merged(resource, Object.fromEntries(cleared.map((field) => [field, null])));
        return merged({ ...structuredClone(collection.defaults), ...kept }, writableFields(collection, body));
      });

  function remove(call: Call): object {
    const path = pathIn(call);
    readResource(call, path);
    return operate(call, "delete", path, () => removeResource(call, path));
  }

  const labelled = collection.fields.split(/\s+/).includes("labels");
  const actions = Object.entries<NonNullable<Collection["actions"]>[string]>({
    ...(labelled && { setLabels }),
    ...collection.actions,
  });
  const target = (call: Call): string => call.path.replace(/\/\w+$/, "");

  const scoped = (base: string): Route[] => [
    route(`${id}.insert`, `POST ${base}`, insert, namedBy("name")),
    route(`${id}.list`, `GET ${base}`, (call) => listOf(call, kind, under(call, `${scopeOf(call)}/${name}/`))),
    route(`${id}.get`, `GET ${base}/{name}`, (call) => present(call, readResource(call, pathIn(call)))),
    route(`${id}.patch`, `PATCH ${base}/{name}`, rewrite("patch")),
    route(`${id}.update`, `PUT ${base}/{name}`, rewrite("update")),
    route(`${id}.delete`, `DELETE ${base}/{name}`, remove),
    ...actions.map(([verb, action]) => {
      const act = (call: Call): object =>
        edit(call, verb, (resource, body) => {
          action(call, resource, body, parsePath(pathIn(call)));
          return resource;
        });
      return route(`${id}.${verb}`, `POST ${base}/{name}/${verb}`, act, { target });
    }),
    ...Object.entries(collection.queries ?? {}).flatMap(([verb, query]) => {
      const ask = (call: Call): object => query(call, readResource(call, pathIn(call)), parsePath(pathIn(call)));
      return ["GET", "POST"].map((method) =>
        route(`${id}.${verb}`, `${method} ${base}/{name}/${verb}`, ask, { write: false, target }),
      );
    }),
  ];
  const aggregated = route(`${id}.aggregatedList`, `GET ${projectPath}/aggregated/${name}`, (call) =>
    aggregatedListOf(call, kind, name, under(call, `projects/${call.param("project")}/`)),
  );
  return [
    ...collection.scopes.flatMap((scope) => scoped(`${scopePaths[scope]}/${name}`)),
    ...(collection.scopes.some((scope) => scope !== "global") ? [aggregated] : []),
  ];
}

import { randomUUID } from "node:crypto";
import { type Call, defineTable, type Route } from "../../frame/emulator.ts";
import { defineEvent } from "../../frame/events.ts";
import {
  badRequest,
  bodyOf,
  type Fields,
  googleError,
  merged,
  namedBy,
  pageOf,
  randomId,
  route,
  timestamp,
  valueAt,
} from "../api.ts";
import { isRegion, isZone } from "../catalogue.ts";
import {
  type Collection,
  type ComputeResource,
  collectionIn,
  computeResources,
  insertResource,
  invalidField,
  linkTo,
  notFound,
  parsePath,
  pathOf,
  placeLink,
  readResource,
  removeResource,
  saveResource,
  writableFields,
} from "./store.ts";

export const projectPath = "/compute/v1/projects/{project}";

export const scopePaths = {
  global: `${projectPath}/global`,
  regions: `${projectPath}/regions/{region}`,
  zones: `${projectPath}/zones/{zone}`,
};

/** `projects/P/global`, or that of the region or zone that the call names, which must exist. */
export function scopeOf(call: Call): string {
  const project = `projects/${call.param("project")}`;
  for (const [kind, exists] of [
    ["region", isRegion],
    ["zone", isZone],
  ] as const) {
    const name = call.param(kind);
    if (name === "") continue;
    if (exists(name)) return `${project}/${kind}s/${name}`;
    throw badRequest(`Invalid value for field '${kind}': '${name}'. Unknown ${kind}.`, "invalid");
  }
  return `${project}/global`;
}

type Test = (item: object) => boolean;

const term = /([\w.-]+)\s*(!=|=|:|\seq\s|\sne\s)\s*(?:"([^"]*)"|'([^']*)'|([^\s()]+))/y;

/** Compute's filters: comparisons joined by AND, OR or nothing, where OR binds tighter. */
function parseFilter(filter: string): Test {
  const groups: Test[][] = [];
  for (let rest = filter, joined = false; ; ) {
    rest = rest.replace(/^([\s()]|AND\s)+/, "");
    if (rest === "") return (item) => groups.every((group) => group.some((test) => test(item)));
    if (/^OR[\s(]/.test(rest) && groups.length > 0) {
      rest = rest.slice(2);
      joined = true;
      continue;
    }
    term.lastIndex = 0;
    const [whole, field = "", operator = "", ...values] = term.exec(rest) ?? [];
    if (!whole)
      throw badRequest(`Invalid value for field 'filter': '${filter}'. Invalid list filter expression.`, "invalid");
    const test = comparison(field, operator.trim(), values.find((value) => value !== undefined) ?? "");
    if (joined) groups.at(-1)?.push(test);
    else groups.push([test]);
    rest = rest.slice(whole.length);
    joined = false;
  }
}

function comparison(field: string, operator: string, wanted: string): Test {
  const pattern = operator === "eq" || operator === "ne" ? new RegExp(`^(?:${wanted})$`) : undefined;
  const equals = (value: string): boolean =>
    pattern?.test(value) ?? (wanted.endsWith("*") ? value.startsWith(wanted.slice(0, -1)) : value === wanted);
  const negated = operator === "!=" || operator === "ne";
  return (item) => [valueAt(item, field) ?? []].flat().some((value) => equals(String(value))) !== negated;
}

function page<T extends object>(call: Call, all: T[]): ReturnType<typeof pageOf<T>> {
  return pageOf(call, all.filter(parseFilter(call.query.get("filter") ?? "")), 500);
}

function heading(call: Call, kind: string): object {
  const id = pathOf(call.path);
  return { kind, id, selfLink: linkTo(id) };
}

export function listOf(call: Call, kind: string, all: object[]): object {
  return { ...heading(call, `${kind}List`), ...page(call, all) };
}

function aggregatedListOf(call: Call, kind: string, field: string, all: { selfLink: string }[]): object {
  const { items: found = [], nextPageToken } = page(call, all);
  // Compute lists every scope, the empty ones with a warning. One of them stands for all here.
  const warning = { code: "NO_RESULTS_ON_PAGE", message: "There are no results for scope 'global' on this page." };
  const scopes: Record<string, object[]> = {};
  for (const item of found) {
    const scope = parsePath(pathOf(item.selfLink)).scope.split("/").slice(2).join("/");
    scopes[scope] ??= [];
    scopes[scope].push(item);
  }
  const filled = Object.entries(scopes).map(([scope, list]) => [scope, { [field]: list }]);
  const items = { global: { warning }, ...Object.fromEntries(filled) };
  return { ...heading(call, `${kind}AggregatedList`), items, nextPageToken };
}

const operations = defineTable<{ selfLink: string }>("gcp/compute-operations");
const operationKind = "compute#operation";

/** The work takes effect at once, and its operation stays RUNNING for 1/30 of the sandbox's latency. */
export function operate(call: Call, operationType: string, target: string, work: () => void): object {
  const idOfTarget = (): unknown => computeResources(call).peek(target)?.id;
  const idBefore = idOfTarget();
  const failure = call.injectedFailure();
  if (failure === undefined) work();
  const scope = scopeOf(call);
  const name = `operation-${call.now}-${randomUUID().slice(9)}`;
  const operation = {
    kind: operationKind,
    id: randomId(),
    name,
    operationType,
    status: "RUNNING",
    progress: 0,
    targetLink: linkTo(target),
    targetId: idBefore ?? idOfTarget(),
    user: "rehearsal@sandbox.invalid",
    insertTime: timestamp(call.now),
    startTime: timestamp(call.now),
    selfLink: linkTo(`${scope}/operations/${name}`),
    ...placeLink(scope),
  };
  const path = `${scope}/operations/${name}`;
  operations(call).set(path, operation);
  operationEnds.after(call, call.settings.latencySeconds / 30, { path, failure });
  return operation;
}

export const operationEnds = defineEvent<{ path: string; failure?: string }>(
  "gcp/compute-operation-ends",
  (scene, { path, failure }) => {
    const failed = failure !== undefined && {
      error: { errors: [{ code: "INTERNAL_ERROR", message: failure }] },
      httpErrorStatusCode: 400,
      httpErrorMessage: "BAD REQUEST",
    };
    const done = { status: "DONE", progress: 100, endTime: timestamp(scene.now), ...failed };
    operations(scene).set(path, merged(operations(scene).peek(path), done));
  },
);

function getOperation(call: Call): object {
  const path = `${scopeOf(call)}/operations/${call.param("name")}`;
  const row = operations(call).peek(path);
  if (!row) throw notFound(path);
  return row;
}

const operationsUnder = (call: Call, prefix: string): { selfLink: string }[] => operations(call).list(`${prefix}/`);

export const operationRoutes: Route[] = [
  ...Object.values(scopePaths).flatMap((scope) => [
    route("compute.operations.get", `GET ${scope}/operations/{name}`, getOperation),
    // Compute's `wait` is best effort too: it may return before the operation is done.
    route("compute.operations.wait", `POST ${scope}/operations/{name}/wait`, getOperation, { write: false }),
    route("compute.operations.list", `GET ${scope}/operations`, (call) =>
      listOf(call, operationKind, operationsUnder(call, scopeOf(call))),
    ),
  ]),
  route("compute.operations.aggregatedList", `GET ${projectPath}/aggregated/operations`, (call) =>
    aggregatedListOf(call, operationKind, "operations", operationsUnder(call, `projects/${call.param("project")}`)),
  ),
];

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
    const table = computeResources(call);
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

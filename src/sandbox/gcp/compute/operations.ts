import { randomUUID } from "node:crypto";
import type { Call, Route } from "../../frame/emulator.ts";
import { defineEvent } from "../../frame/events.ts";
import { defineTable } from "../../frame/world.ts";
import { merged, randomId, route, timestamp } from "../requests.ts";
import { computeResources } from "./collection.ts";
import { linkTo, parsePath } from "./links.ts";
import { aggregatedListOf, listOf } from "./lists.ts";
import { projectPath, scopeOf, scopePaths } from "./scopes.ts";
import { notFound } from "./store.ts";

const operations = defineTable<{ selfLink: string }>("gcp/compute-operations");
const kind = "compute#operation";

/** The work takes effect at once, and its operation runs on for a thirtieth of a cluster's time. */
export function operate(call: Call, operationType: string, target: string, work: () => void): object {
  const idOfTarget = (): unknown => computeResources(call.world).peek(target)?.id;
  const idBefore = idOfTarget();
  const failure = call.injectedFailure();
  if (failure === undefined) work();
  const scope = scopeOf(call);
  const { region, zone } = parsePath(scope);
  const name = `operation-${call.now}-${randomUUID().slice(9)}`;
  const operation = {
    kind,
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
    ...(region && { region: linkTo(scope) }),
    ...(zone && { zone: linkTo(scope) }),
  };
  const path = `${scope}/operations/${name}`;
  operations(call.world).set(path, operation);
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
    operations(scene.world).set(path, merged(operations(scene.world).peek(path), done));
  },
);

function get(call: Call): object {
  const path = `${scopeOf(call)}/operations/${call.param("name")}`;
  const row = operations(call.world).peek(path);
  if (!row) throw notFound(path);
  return row;
}

const under = (call: Call, prefix: string): { selfLink: string }[] => operations(call.world).list(`${prefix}/`);

export const operationRoutes: Route[] = [
  ...Object.values(scopePaths).flatMap((scope) => [
    route("compute.operations.get", `GET ${scope}/operations/{name}`, get),
    // Compute's `wait` is best effort too: it may return before the operation is done.
    route("compute.operations.wait", `POST ${scope}/operations/{name}/wait`, get, { write: false }),
    route("compute.operations.list", `GET ${scope}/operations`, (call) =>
      listOf(call, kind, under(call, scopeOf(call))),
    ),
  ]),
  route("compute.operations.aggregatedList", `GET ${projectPath}/aggregated/operations`, (call) =>
    aggregatedListOf(call, kind, "operations", under(call, `projects/${call.param("project")}`)),
  ),
];

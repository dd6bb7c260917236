import { afterAll, afterEach, beforeAll, describe, expect, test } from "vitest";
import { drainNodes, liftOwnCordons } from "../../src/kubernetes/drain.ts";
import { nodeStates } from "../../src/kubernetes/nodes.ts";
import { type ApiServer, hasApiServer, startApiServer } from "../support/api-server.ts";
import type { Json } from "../support/sandbox.ts";

const once = { signal: new AbortController().signal, timeoutMs: 0, intervalMs: 50 };
const pods = "/api/v1/namespaces/default/pods";
const budgets = "/apis/policy/v1/namespaces/default/poddisruptionbudgets";

describe.skipIf(!(await hasApiServer()))("a drain on a real API server", () => {
  let server: ApiServer;
  beforeAll(async () => {
    server = await startApiServer();
  });
  afterEach(async () => {
    for (const path of [`${pods}?gracePeriodSeconds=0`, budgets, "/api/v1/nodes"])
      await server.kube.call("DELETE", path);
  });
  afterAll(() => server.close());

  /** No kubelet runs here, so an evicted pod never ends. */
  async function addPod(name: string, nodeName: string): Promise<void> {
    const spec = { nodeName, containers: [{ name, image: name }] };
    await server.kube.call("POST", pods, { metadata: { name, labels: { app: name } }, spec });
    const status = { phase: "Running", conditions: [{ type: "Ready", status: "True" }] };
    await server.kube.call("PATCH", `${pods}/${name}/status`, { status });
  }

  async function cordoned(): Promise<string[]> {
    return (await nodeStates(server.kube)).filter((node) => node.cordoned).map((node) => node.name);
  }

  test("waits for an evicted pod to end, then lifts only its own cordon", async () => {
    for (const name of ["a", "b"]) await server.addNode(name, true);
    await server.kube.call("PATCH", "/api/v1/nodes/b", { spec: { unschedulable: true } });
    await addPod("web", "a");
    expect(await drainNodes(server.kube, ["a", "b"], once)).toEqual(["default/web has not ended"]);
    expect(await cordoned()).toEqual(["b"]);
  });

  test("leaves drained nodes cordoned, until a later run lifts the cordons", async () => {
    for (const name of ["a", "b", "c"]) await server.addNode(name, true);
    expect(await drainNodes(server.kube, ["a", "b", "gone"], once)).toEqual([]);
    expect(await cordoned()).toEqual(["a", "b"]);
    await liftOwnCordons(server.kube, ["a", "c", "gone"]);
    expect(await cordoned()).toEqual(["b"]);
  });

  test("evicts the pods of a node that is not Ready within their budgets, and does not wait for them", async () => {
    await server.addNode("a", false);
    for (const name of ["web", "db"]) await addPod(name, "a");
    const spec = { minAvailable: 1, selector: { matchLabels: { app: "db" } } };
    await server.kube.call("POST", budgets, { metadata: { name: "db" }, spec });
    expect(await drainNodes(server.kube, ["a"], once)).toEqual([
      expect.stringMatching(/default\/db.*disruption budget/),
    ]);
    await server.kube.call("DELETE", `${budgets}/db`);
    expect(await drainNodes(server.kube, ["a"], once)).toEqual([]);
    const left = await server.kube.list<Json>(pods);
    expect(left.map(({ metadata }) => "deletionTimestamp" in metadata)).toEqual([true, true]);
  });
});

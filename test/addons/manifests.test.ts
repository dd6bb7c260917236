import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, it, vi } from "vitest";
import { nodesReady } from "../../src/kubernetes/nodes.ts";
import { type ApiServer, hasApiServer, startApiServer } from "../support/api-server.ts";
import type { Json } from "../support/sandbox.ts";
import { addonBench, summary } from "./bench.ts";
import { claim, crd, deployment } from "./objects.ts";

const map = (name: string, data = {}) => ({ apiVersion: "v1", kind: "ConfigMap", metadata: { name }, data });
const sets = (manifests: Record<string, unknown>) => ({ a: { manifests } });

describe.skipIf(!(await hasApiServer()))("manifests on a real API server", () => {
  let server: ApiServer;
  let bench: ReturnType<typeof addonBench>;
  beforeAll(async () => {
    server = await startApiServer();
  });
  afterAll(() => server?.close());
  beforeEach(() => {
    bench = addonBench(() => server.access);
  });
  afterEach(() => bench.close());

  const read = (path: string): Promise<Json> => server.kube.find(path);
  const mapPath = (name: string, namespace = "default") => `/api/v1/namespaces/${namespace}/configmaps/${name}`;
  const applied = async (declared: Record<string, unknown>) => {
    const { changes, diagnostics } = await bench.apply(declared);
    expect(diagnostics).toEqual([]);
    return summary(changes);
  };

  it("applies a folder, leaves it alone, undoes drift, prunes and removes", async () => {
    mkdirSync(join(bench.dir, "site"));
    const secret = { apiVersion: "v1", kind: "Secret", metadata: { name: "key" }, stringData: { key: "hunter2" } };
    const write = (...objects: unknown[]) =>
      writeFileSync(join(bench.dir, "site/all.yaml"), objects.map((each) => JSON.stringify(each)).join("\n---\n"));
    const declared = sets({ site: { files: ["site"], namespace: "site", wait: false } });
    write(map("one", { a: "1", b: "2" }), map("two"), secret, deployment("web"), claim("files"));
    expect(await applied(declared)).toEqual(["create site"]);
    expect(await applied(declared)).toEqual([]);

    await server.kube.call("PATCH", "/api/v1/namespaces/site/secrets/key", { stringData: { key: "edited" } });
    const { changes } = await bench.apply(declared);
    expect(changes).toMatchObject([{ drift: true, fields: [{ path: "Secret/key.data.key" }] }]);
    expect(JSON.stringify([changes, bench.record])).not.toMatch(/hunter2|aHVudGVy/);

    write(map("one", { a: "1" }), claim("files"));
    const pruned = ["Secret/key", "ConfigMap/two", "Deployment/web"].map((path) => ({ path, after: "absent" }));
    expect((await bench.apply(declared)).changes).toMatchObject([
      { fields: [{ path: "ConfigMap/one.data.b" }, ...pruned] },
    ]);
    expect((await read(mapPath("one", "site"))).data).toEqual({ a: "1" });
    expect(await read(mapPath("two", "site"))).toBeUndefined();

    expect(await applied({ a: {} })).toEqual(["delete site"]);
    expect(await read(mapPath("one", "site"))).toBeUndefined();
    expect(await read("/api/v1/namespaces/site/persistentvolumeclaims/files")).toBeDefined();
    expect((await read("/api/v1/namespaces/site")).status.phase).toBe("Active");
  });

  it("leaves an object in place when it moves to another set", async () => {
    await applied(sets({ before: { objects: [map("moves")] } }));
    const { uid } = (await read(mapPath("moves"))).metadata;
    await applied(sets({ after: { objects: [map("moves")] } }));
    expect((await read(mapPath("moves"))).metadata.uid).toBe(uid);
  });

  it("neither changes nor deletes an object that someone else made", async () => {
    await server.kube.call("POST", "/api/v1/namespaces/default/configmaps", map("theirs", { by: "hand" }));
    const set = { objects: [map("theirs", { by: "fleet" })] };
    expect((await bench.apply(sets({ set }))).diagnostics).toMatchObject([{ code: "addon-not-ours" }]);
    await applied(sets({ set: { ...set, takeOver: true } }));
    await server.kube.call("PUT", mapPath("theirs"), map("theirs", { by: "hand again" }));
    await applied({ a: {} });
    expect((await read(mapPath("theirs"))).data).toEqual({ by: "hand again" });
  });

  it("waits for a kind whose CRD comes late, and keeps an object that owns a volume claim", async () => {
    const store = { apiVersion: "example.com/v1", kind: "Store", metadata: { name: "main" } };
    const running = applied(sets({ late: { objects: [store] } }));
    await vi.waitUntil(() => bench.events.some(({ kind }) => kind === "note"), { timeout: 60_000 });
    await server.kube.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd("Store"));
    expect(await running).toEqual(["create late"]);

    const path = "/apis/example.com/v1/namespaces/default/stores/main";
    const owner = { apiVersion: store.apiVersion, kind: "Store", name: "main", uid: (await read(path)).metadata.uid };
    const owned = { ...claim(""), metadata: { name: "main-0", ownerReferences: [owner] } };
    await server.kube.call("POST", "/api/v1/namespaces/default/persistentvolumeclaims", owned);
    await applied({ a: {} });
    expect(await read(path)).toBeDefined();
    expect(bench.events).toContainEqual(expect.objectContaining({ message: expect.stringContaining("Store/main") }));
  });

  it.each([
    [{ ...map("x"), kind: "ConfigMapp" }, "addon-timeout", /serve ConfigMapp of v1/],
    [deployment("stuck"), "addon-timeout", /Deployment\/stuck to be ready/],
    [{ ...map("x"), dat: {} }, "cluster-refused", /\.dat: field not declared/],
  ])("says what went wrong with %j", async (object, code, message) => {
    expect((await bench.apply(sets({ bad: { objects: [object], timeout: "0.3s" } }))).diagnostics).toMatchObject([
      { code, message: expect.stringMatching(message), at: ["clusters", "a", "addons", "manifests", "bad"] },
    ]);
  });

  it("tells whether every node is Ready", async () => {
    expect(await nodesReady(server.kube)).toEqual({ ready: false, detail: "0 of 1 nodes are Ready" });
    await Promise.all([server.addNode("n1"), server.addNode("n2", false)]);
    expect(await nodesReady(server.kube)).toEqual({ ready: false, detail: "1 of 2 nodes are Ready; n2: not ready" });
    await server.addNode("n2");
    expect((await nodesReady(server.kube)).ready).toBe(true);
  });
});

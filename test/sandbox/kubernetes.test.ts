import { expect, onTestFinished, test } from "vitest";
import { kubeClient } from "../../src/kubernetes/client.ts";
import { drainNodes } from "../../src/kubernetes/drain.ts";
import type { Json } from "../support/sandbox.ts";
import { cluster, location, openCloud, project, region, subnet } from "./cloud.ts";

const pools = `${location}/clusters/web/nodePools`;
const poolLabel = "cloud.google.com/gke-nodepool";

/** The cluster `web`, whose pool `main` has two nodes. */
async function withCluster() {
  const cloud = await openCloud();
  await cloud.ok("POST", `${region}/subnetworks`, subnet("nodes", "10.0.0.0/24", { pods: "10.4.0.0/20" }));
  await cloud.outcome("POST", `${location}/clusters`, cluster("web", 2));
  await cloud.resetAvailability();
  const { endpoint, masterAuth } = await cloud.ok("GET", `${location}/clusters/web`);
  const access = {
    context: "web",
    server: `https://${endpoint}`,
    caData: masterAuth.clusterCaCertificate,
    proxyUrl: cloud.url,
    user: {},
    credentials: async () => ({ token: "test" }),
  };
  const { signal } = new AbortController();
  const kube = kubeClient(access, { signal });
  onTestFinished(kube.close);

  async function nodes(selector: string): Promise<string[]> {
    const found = await kube.list<Json>(`/api/v1/nodes?labelSelector=${encodeURIComponent(selector)}`);
    return found.map((node) => node.metadata.name);
  }
  return {
    ...cloud,
    kube,
    nodes,
    addPool: (name: string, initialNodeCount: number, config = {}) =>
      cloud.outcome("POST", pools, { nodePool: { name, initialNodeCount, config } }),
    drain: async (pool: string, timeoutMs: number) =>
      drainNodes(kube, await nodes(`${poolLabel}=${pool}`), { signal, timeoutMs, intervalMs: 20 }),
  };
}

test("nodes are selected by label, and come in pages", async () => {
  const cloud = await withCluster();
  await cloud.addPool("spot", 3, { spot: true });
  const counts = {
    [`${poolLabel}=main`]: 2,
    [`${poolLabel}!=main`]: 3,
    [`${poolLabel} in (main, spot)`]: 5,
    [`${poolLabel} notin (main,spot)`]: 0,
    "cloud.google.com/gke-spot": 3,
    [`!cloud.google.com/gke-spot,${poolLabel}==main`]: 2,
  };
  for (const [selector, count] of Object.entries(counts)) {
    expect(await cloud.nodes(selector), selector).toHaveLength(count);
  }
  const first = await cloud.kube.call<Json>("GET", "/api/v1/nodes?limit=4");
  const second = await cloud.kube.call<Json>("GET", `/api/v1/nodes?limit=4&continue=${first.metadata.continue}`);
  expect([first.items.length, second.items.length, second.metadata]).toEqual([4, 1, {}]);
});

test("a drain moves pods to another pool within their budget", async () => {
  const cloud = await withCluster();
  await cloud.addWorkload("web", { name: "shop", replicas: 3, minAvailable: 2, startSeconds: 0.05 });
  await cloud.addPool("next", 2);
  expect(await cloud.drain("main", 20_000)).toEqual([]);
  expect((await cloud.availability("web")).cordonedNodes).toBe(2);
  await cloud.outcome("DELETE", `${pools}/main`);
  expect(await cloud.availability("web")).toEqual({
    readyNodes: 2,
    cordonedNodes: 0,
    fewestReadyNodes: 2,
    workloads: { shop: { running: 3, fewestRunning: 2, killed: 0 } },
  });
});

test.each([
  ["has a taint", { taints: [{ key: "gpu", value: "yes", effect: "NO_SCHEDULE" }] }, {}],
  ["is not the one that the pods select", {}, { nodeSelector: { [poolLabel]: "main" } }],
  ["is too small", {}, { replicas: 4, minAvailable: 3, podsPerNode: 2 }],
])("a budget blocks a drain when the other pool %s", async (_, config, more) => {
  const cloud = await withCluster();
  const workload = { name: "shop", replicas: 2, minAvailable: 1, ...more };
  await cloud.addWorkload("web", workload);
  await cloud.addPool("next", 1, config);
  expect(await cloud.drain("main", 300)).toContainEqual(expect.stringContaining("disruption budget"));
  expect(await cloud.availability("web")).toMatchObject({
    cordonedNodes: 0,
    workloads: { shop: { running: workload.replicas, fewestRunning: workload.minAvailable } },
  });
});

test("deleting a pool kills its pods whatever their budget, and a new pool of that name starts uncordoned", async () => {
  const cloud = await withCluster();
  await cloud.addWorkload("web", { name: "shop", replicas: 2, minAvailable: 2 });
  const [node] = await cloud.nodes(`${poolLabel}=main`);
  await cloud.kube.call("PATCH", `/api/v1/nodes/${node}`, { spec: { unschedulable: true } });
  await cloud.outcome("DELETE", `${pools}/main`);
  await cloud.addPool("main", 2);
  expect(await cloud.availability("web")).toEqual({
    readyNodes: 2,
    cordonedNodes: 0,
    fewestReadyNodes: 0,
    workloads: { shop: { running: 2, fewestRunning: 0, killed: 2 } },
  });
});

test("a pool's instance groups have its live size", async () => {
  const cloud = await withCluster();
  await cloud.setPoolSize("web", "main", 5);
  const [url] = (await cloud.ok("GET", `${pools}/main`)).instanceGroupUrls;
  expect((await cloud.ok("GET", new URL(url).pathname)).targetSize).toBe(5);
  const { items } = await cloud.ok("GET", `/compute/v1/${project}/aggregated/instanceGroupManagers`);
  expect(items["zones/europe-west4-a"].instanceGroupManagers).toMatchObject([{ selfLink: url, targetSize: 5 }]);
  expect(await cloud.nodes(`${poolLabel}=main`)).toHaveLength(5);
  await expect(cloud.setPoolSize("web", "main", 17)).rejects.toThrow("IP_SPACE_EXHAUSTED");
});

test("a pool whose creation fails has no nodes, and it and its operation give the reason", async () => {
  const cloud = await withCluster();
  const message = "[GCE_QUOTA_EXCEEDED]: Instance 'gke-web-big' creation failed: Quota 'CPUS' exceeded.";
  await cloud.inject({ resource: "big", call: "create", effect: "fail", message });
  await cloud.addPool("big", 1);
  const conditions = [{ code: "GCE_QUOTA_EXCEEDED", message }];
  expect(await cloud.ok("GET", `${pools}/big`)).toMatchObject({ status: "ERROR", statusMessage: message, conditions });
  expect((await cloud.ok("GET", `${location}/operations`)).operations.at(-1)).toMatchObject({
    statusMessage: message,
    error: { message },
    nodepoolConditions: conditions,
  });
  expect(await cloud.nodes(`${poolLabel}=big`)).toEqual([]);
});

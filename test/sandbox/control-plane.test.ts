import { ProxyAgent, request } from "undici";
import { expect, onTestFinished, test } from "vitest";
import type { Json } from "../support/sandbox.ts";
import { cluster, location, openCloud, region, subnet } from "./cloud.ts";

async function withClusters() {
  const cloud = await openCloud();
  await cloud.ok("POST", `${region}/subnetworks`, subnet("nodes", "10.0.0.0/24", { pods: "10.4.0.0/16" }));
  async function create(name: string, more = {}) {
    await cloud.outcome("POST", `${location}/clusters`, cluster(name, 2, more));
    return cloud.ok("GET", `${location}/clusters/${name}`);
  }
  /** Only the sandbox is connected to: it is the proxy. */
  async function ask({ endpoint, masterAuth }: Json, path = "/api/v1/nodes"): Promise<Json> {
    const dispatcher = new ProxyAgent({
      uri: cloud.url,
      requestTls: { ca: Buffer.from(masterAuth.clusterCaCertificate, "base64") },
    });
    onTestFinished(() => dispatcher.destroy());
    return (
      await request(`https://${endpoint}${path}`, { dispatcher, headers: { authorization: "Bearer test" } })
    ).body.json();
  }
  return { ...cloud, create, ask };
}

test("a public endpoint lists the pools' nodes, as healthy as the cluster is", async () => {
  const cloud = await withClusters();
  const one = await cloud.create("one");
  const readiness = async () => (await cloud.ask(one)).items.map((node: Json) => node.status.conditions[0].status);
  expect(await readiness()).toEqual(["True", "True"]);
  await cloud.setHealthy("one", false, true);
  expect(await readiness()).toEqual(["Unknown", "Unknown"]);
  expect((await cloud.ok("GET", `${location}/clusters/one`)).status).toBe("RUNNING");
  expect(await cloud.ask(one, "/api/v1/secrets")).toMatchObject({
    code: 501,
    message: expect.stringContaining("GET /api/v1/secrets"),
  });
});

test("another cluster's CA does not verify it, and a private endpoint is out of reach", async () => {
  const cloud = await withClusters();
  const one = await cloud.create("one");
  const hidden = await cloud.create("hidden", {
    controlPlaneEndpointsConfig: { ipEndpointsConfig: { enablePublicEndpoint: false } },
  });
  await expect(cloud.ask({ ...one, masterAuth: hidden.masterAuth })).rejects.toThrow(/certificate/);
  expect(hidden.endpoint).toBe("10.0.0.3");
  await expect(cloud.ask(hidden)).rejects.toThrow(/403/);
});

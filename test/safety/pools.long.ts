import { describe, expect, test } from "vitest";
import type { Json } from "../support/sandbox.ts";
import { appliedOnce, errorCodes, gkeFleet, openRig, type Rig } from "./rig.ts";

const size = { nodesPerZone: { min: 1, max: 4 } };
const renamed = gkeFleet({ nodePools: { next: size } }, { removed: ["web/default"] });
const withSpot = (spot: boolean, rest: Json = {}) => gkeFleet({ nodePools: { default: { ...size, spot } } }, rest);
const replace = "apply --yes --allow-delete web/default";
const shop = { name: "shop", replicas: 3, minAvailable: 2, startSeconds: 0.2 };

const applied = appliedOnce(gkeFleet());

async function withWorkload(workload: Json = shop, nodes = 1): Promise<Rig> {
  const rig = await applied();
  await rig.cloud.setPoolSize("web", "default", nodes);
  await rig.cloud.addWorkload("web", workload);
  await rig.cloud.resetAvailability();
  return rig;
}

async function expectNoGap({ cloud }: Rig, nodes = 1): Promise<void> {
  const { fewestReadyNodes, cordonedNodes, workloads } = await cloud.availability("web");
  expect(fewestReadyNodes, "the fewest ready nodes").toBeGreaterThanOrEqual(nodes);
  expect(workloads.shop?.fewestRunning, "the fewest running pods").toBeGreaterThanOrEqual(shop.minAvailable);
  expect({ cordonedNodes, killed: workloads.shop?.killed }).toEqual({ cordonedNodes: 0, killed: 0 });
}

async function expectOnlySpotPool(rig: Rig): Promise<void> {
  const pools = await rig.pools();
  expect(Object.keys(pools)).toEqual(["default"]);
  expect(pools.default).toMatchObject({ status: "RUNNING", config: { spot: true } });
  expect((await rig.succeed("plan")).changes).toEqual([]);
}

describe("rule 6: a renamed pool", () => {
  test("stays for as long as the new one fails to come up", async () => {
    const rig = await withWorkload();
    rig.edit(renamed);
    await rig.cloud.inject({ resource: "nodePools/next", call: "create", effect: "fail" });
    for (const attempt of ["first", "second"]) {
      expect((await rig.run("apply --yes")).code, attempt).toBe(1);
      expect((await rig.pools()).default?.status, `the old pool after the ${attempt} apply`).toBe("RUNNING");
    }
    await rig.cloud.clearFaults();
    await rig.succeed("apply --yes");
    expect(Object.keys(await rig.pools())).toEqual(["next"]);
    await expectNoGap(rig);
  });

  test("fails with GKE's own reason", async () => {
    const rig = await applied();
    rig.edit(renamed);
    const message = "Not all instances running in IGM. Current errors: [IP_SPACE_EXHAUSTED]: Instance creation failed";
    await rig.cloud.inject({ resource: "nodePools/next", call: "create", effect: "fail", message });
    const { code, diagnostics } = await rig.run("apply --yes");
    expect(code).toBe(1);
    expect(JSON.stringify(diagnostics)).toContain("IP_SPACE_EXHAUSTED");
  });

  test("of a regional cluster with default ranges either fits beside the old one, or changes nothing", async () => {
    const regional = (nodePools: Json, rest: Json = {}) =>
      gkeFleet(
        { location: "us-central1", subnet: undefined, network: "main", nodePools },
        { networks: { main: {} }, ...rest },
      );
    const rig = await openRig(regional({ default: {} }));
    await rig.succeed("apply --yes");
    rig.edit(regional({ next: {} }, { removed: ["web/default"] }));
    await rig.cloud.clearCalls();
    const { code } = await rig.run("apply --yes");
    const states = Object.values(await rig.pools()).map(({ name, status }) => `${name} ${status}`);
    expect(states).toEqual([code === 0 ? "next RUNNING" : "default RUNNING"]);
    if (code !== 0) expect(await rig.cloud.writes()).toEqual([]);
  });
});

describe("rule 6: a replaced pool", () => {
  test("leaves no gap, and keeps its name", async () => {
    const rig = await withWorkload();
    rig.edit(withSpot(true));
    await rig.succeed(replace);
    await expectNoGap(rig);
    await expectOnlySpotPool(rig);
  });

  test("moves from one pod range to another, and back to its cluster's", async () => {
    const rig = await withWorkload();
    for (const podRange of ["first", "second", undefined]) {
      rig.edit(gkeFleet({ nodePools: { default: { ...size, podRange } } }));
      await rig.succeed(replace);
      expect((await rig.pools()).default.networkConfig.podRange).toBe(podRange ?? "pods");
    }
    await expectNoGap(rig);
    expect((await rig.succeed("plan")).changes).toEqual([]);
  });

  test("keeps the size that the autoscaler gave it, and so does its temporary pool", async () => {
    const rig = await withWorkload({ ...shop, podsPerNode: 1 }, 3);
    rig.env.KEELYARD_DRAIN_TIMEOUT = "60";
    rig.edit(withSpot(true));
    await rig.succeed(replace);
    await expectNoGap(rig, 3);
    await expectOnlySpotPool(rig);
  });

  test.each([
    ["the temporary pool is created", { call: "container.nodePools.create", nth: 1 }],
    ["a pod is evicted", { call: "kubernetes.pods.evict", nth: 1 }],
    ["the old pool is deleted", { call: "container.nodePools.delete", nth: 1 }],
    ["the new pool is created", { call: "container.nodePools.create", nth: 2 }],
    ["the temporary pool is deleted", { call: "container.nodePools.delete", nth: 2 }],
  ])("is finished with no gap by the next apply, after a kill when %s", async (_, point) => {
    const rig = await withWorkload(shop, 2);
    rig.edit(withSpot(true));
    await rig.cloud.inject({ ...point, effect: "hang-after" });
    const { child, finished } = rig.start(replace);
    const ended = new AbortController();
    void finished.then(() => ended.abort());
    expect(await rig.cloud.hung(ended.signal), "the call to kill the run at").toBeDefined();
    process.kill(-child.pid, "SIGKILL");
    await finished;
    await rig.cloud.clearFaults();

    await rig.succeed(replace);
    await expectNoGap(rig, 2);
    await expectOnlySpotPool(rig);
  });
});

test.each([
  ["renamed", renamed, "next"],
  ["replaced", withSpot(true), "default"],
])("rule 6: a %s pool stays while a disruption budget blocks its drain", async (_, fleet, finalPool) => {
  const rig = await withWorkload({ ...shop, minAvailable: shop.replicas });
  rig.env.KEELYARD_DRAIN_TIMEOUT = "2";
  rig.edit(fleet);
  const blocked = await rig.run(replace);
  expect([blocked.code, errorCodes(blocked)]).toEqual([1, ["drain-blocked"]]);
  expect((await rig.cloud.writes()).filter(({ target }) => target.endsWith("nodePools/default"))).toEqual([]);
  expect(await rig.cloud.availability("web")).toMatchObject({
    cordonedNodes: 0,
    workloads: { shop: { fewestRunning: 3, killed: 0 } },
  });

  await rig.cloud.addWorkload("web", shop);
  rig.env.KEELYARD_DRAIN_TIMEOUT = "60";
  await rig.succeed(replace);
  expect(Object.keys(await rig.pools())).toEqual([finalPool]);
  await expectNoGap(rig);
});

describe("rule 1: `replaced`", () => {
  const approved = { replaced: ["web/default"] };

  test("approves a replacement in the documented CI workflow", async () => {
    const rig = await applied();
    rig.edit(withSpot(true, approved));
    await rig.succeed("plan --frozen-lock --out reviewed.plan");
    await rig.succeed("apply --frozen-lock --plan reviewed.plan");
    await expectOnlySpotPool(rig);
  });

  test("is spent once used, and counts again after an apply without it", async () => {
    const rig = await applied();
    rig.edit(withSpot(true, approved));
    await rig.succeed("apply --yes");
    rig.edit(withSpot(false, approved));
    expect(await rig.refused("apply --yes")).toEqual(["delete-not-allowed"]);

    rig.edit(withSpot(true));
    await rig.succeed("apply --yes");
    rig.edit(withSpot(false, approved));
    await rig.succeed("apply --yes");
    expect((await rig.pools()).default.config.spot).not.toBe(true);
  });
});

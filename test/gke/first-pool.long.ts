import { expect, test } from "vitest";
import type { Json } from "../support/sandbox.ts";
import { cluster, clustersPath, fleetFile, lines, openCloud, states } from "./cloud.ts";

const firstPool = "web/nodePools/default-pool";
const busy = "Cluster is running incompatible operation operation-1.";

async function poolsOf({ cloud }: Json, name = "web"): Promise<string[]> {
  const { nodePools = [] } = (await cloud.api("GET", `${clustersPath}/${name}`)).body;
  return nodePools.map((pool: Json) => pool.name);
}

async function expectSettled(rig: Json, pools: string[]) {
  expect(await poolsOf(rig)).toEqual(pools);
  expect(lines(await rig.box.json("plan --refresh full"))).toEqual([]);
  expect(states(await rig.box.json("status")).web).toBe("ready");
}

test("a cluster's pool is made while its first one has not gone yet", async () => {
  await using rig = await openCloud(fleetFile({ web: cluster() }));
  await rig.cloud.inject({ resource: firstPool, call: "delete", effect: "hang-before", times: 1 });
  const apply = rig.box.start("apply --yes");
  await apply.sees(/deleting the empty first pool of web/);
  await expect.poll(() => poolsOf(rig), { timeout: 60_000 }).toEqual(["default-pool", "default"]);
  process.kill(-apply.child.pid, "SIGKILL");
  await apply.finished;

  expect(states(await rig.box.json("status"))).toEqual({ web: "partial" });
  expect(await rig.box.run("apply --yes")).toMatchObject({ code: 0 });
  await expectSettled(rig, ["default"]);
});

test("the deletion and the creation are both sent again when GKE refuses them for another operation", async () => {
  await using rig = await openCloud(fleetFile({ web: cluster() }));
  await rig.cloud.inject(
    { resource: firstPool, call: "delete", effect: 400, message: busy, times: 3 },
    { resource: "web/nodePools/default", call: "create", effect: 429, times: 2 },
  );
  expect(await rig.box.run("apply --yes")).toMatchObject({ code: 0 });
  const deletions = (await rig.cloud.writes()).filter(({ target }) => target.endsWith(firstPool));
  expect(deletions.map(({ status }) => status)).toEqual([400, 400, 400, 200]);
  await expectSettled(rig, ["default"]);
});

test("a deletion that fails is reported for its cluster alone, and the next apply makes it", async () => {
  await using rig = await openCloud(fleetFile({ web: cluster(), api: cluster() }));
  await rig.cloud.inject({ resource: firstPool, call: "delete", effect: "fail", message: "no luck", times: 1 });
  const failed = await rig.box.json("apply --yes");
  expect(states(failed)).toEqual({ api: "done", web: "failed" });
  expect(failed.diagnostics).toMatchObject([{ message: "GKE could not delete web/default-pool: no luck" }]);
  expect(await poolsOf(rig, "api")).toEqual(["default"]);

  expect(lines(await rig.box.json("apply --yes"))).toEqual(["update web"]);
  await expectSettled(rig, ["default"]);
});

test("a pool named default-pool is made with its cluster, and stays", async () => {
  await using rig = await openCloud(fleetFile({ web: cluster({ nodePools: { "default-pool": {} } }) }));
  expect(await rig.box.run("apply --yes")).toMatchObject({ code: 0 });
  expect((await rig.writes()).filter((write) => write.includes("nodePools/"))).toEqual([
    "delete nodePools/default-pool",
    "create nodePools/default-pool",
  ]);
  await expectSettled(rig, ["default-pool"]);
});

test.each([
  ["has gone", false],
  ["was left behind", true],
])("a pool named default-pool can be added once the first pool %s", async (_, isLeft) => {
  await using rig = await openCloud(fleetFile({ web: cluster() }));
  if (isLeft) await rig.cloud.inject({ resource: firstPool, call: "delete", effect: 403, times: 1 });
  expect(await rig.box.run("apply --yes")).toMatchObject({ code: isLeft ? 1 : 0 });
  await rig.writes();

  for (const labels of [{}, { tier: "web" }]) {
    rig.edit(fleetFile({ web: cluster({ labels, nodePools: { default: {}, "default-pool": {} } }) }));
    expect(await rig.box.run("apply --yes")).toMatchObject({ code: 0 });
  }
  expect((await rig.writes()).filter((write) => write.includes("nodePools/"))).toEqual([
    ...(isLeft ? ["delete nodePools/default-pool"] : []),
    "create nodePools/default-pool",
  ]);
  await expectSettled(rig, ["default", "default-pool"]);
});

test("where all pools have GPUs, they are made once the first pool has gone, so GKE does not taint them", async () => {
  const gpu = { machineType: "g2-standard-4" };
  await using rig = await openCloud(fleetFile({ web: cluster({ nodePools: { gpu } }) }), 10);
  expect(await rig.box.run("apply --yes")).toMatchObject({ code: 0 });
  const { config } = (await rig.cloud.api("GET", `${clustersPath}/web/nodePools/gpu`)).body;
  expect(config.taints ?? []).toEqual([]);
  await expectSettled(rig, ["gpu"]);
});

import { expect, test } from "vitest";
import type { Change } from "../../src/engine/change.ts";
import { roundsOf } from "../../src/engine/pacing.ts";
import { gkeWritesOf } from "../../src/platforms/gcp/gke/write-quota.ts";
import { cluster, fleetFile, lines, openCloud, project, states } from "./cloud.ts";

const change = (type: string, name: string, more: Partial<Change> = {}): Change => ({
  unit: "gcp",
  type: `google_${type}`,
  name,
  cluster: name.split("/")[0],
  action: "create",
  ...more,
});
const created = (name: string) => [change("container_cluster", name), change("container_node_pool", `${name}/pool`)];
const network = change("compute_network", "main", { cluster: undefined });
const rounds = (changes: Change[], perMinute: number) =>
  roundsOf(changes, { title: "GKE's quota", perMinute, cost: gkeWritesOf }).map((round) =>
    round.map(({ name }) => name).join(" "),
  );

test("changes that fit the quota are one round, in their own order", () => {
  expect(rounds([network, ...created("a"), ...created("b")], 6)).toEqual(["main a a/pool b b/pool"]);
});

test("a cluster's changes stay together, also past the quota, and shared ones go last", () => {
  const changes = [network, ...created("a"), ...created("b"), ...created("c")];
  expect(rounds(changes, 8)).toEqual(["a a/pool b b/pool", "c c/pool", "main"]);
  expect(rounds(changes, 2)).toEqual(["a a/pool", "b b/pool", "c c/pool", "main"]);
});

test("an update counts one write for each field", () => {
  const fields = [{ path: "resource_labels" }, { path: "min_master_version" }];
  const updates = ["a", "b", "c"].map((name) => change("container_cluster", name, { action: "update", fields }));
  expect(rounds(updates, 5)).toEqual(["a b", "c"]);
});

const gcp = { project, region: "us-central1", gkeWritesPerMinute: 7 };
const three = fleetFile({ a: cluster(), b: cluster(), c: cluster() }, { gcp });

test("Ctrl-C between two rounds leaves the clusters of the first done", async () => {
  await using rig = await openCloud(three);
  const apply = rig.box.start("apply --yes --json");
  await apply.sees(/to stay within GKE's quota/);
  process.kill(-apply.child.pid, "SIGINT");
  const { code, stdout } = await apply.finished;
  expect([code, states(JSON.parse(stdout))]).toEqual([130, { a: "done", b: "done", c: "blocked" }]);
  expect(lines(await rig.box.json("plan"))).toEqual(["create c", "create c/default"]);
});

test("when a shared resource fails, no later round is tried", async () => {
  await using rig = await openCloud(three);
  await rig.cloud.inject({ call: "compute.networks.insert", effect: 400 });
  const result = await rig.box.json("apply --yes");
  expect([result.code, states(result)]).toEqual([1, { a: "blocked", b: "blocked", c: "blocked" }]);
  expect((await rig.writes()).filter((write) => write.includes("networks/"))).toHaveLength(1);
});

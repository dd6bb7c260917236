import { expect, test } from "vitest";
import { cluster, fleetFile, lines, openCloud, project } from "./cloud.ts";

const gcp = { project, region: "us-central1", gkeWritesPerMinute: 7 };
const three = fleetFile({ a: cluster(), b: cluster(), c: cluster() }, { gcp });

test("an apply that would pass GKE's quota of writes waits, and no call is refused", async () => {
  await using rig = await openCloud(three);
  await rig.cloud.control("POST", "gcp/request-quotas", { write: 7 });
  const { code, stderr } = await rig.box.run("apply --yes");
  expect([code, stderr]).toEqual([0, expect.stringMatching(/waiting \d+ s, to stay within GKE's quota of writes/)]);
  expect(await rig.cloud.control("GET", "gcp/statistics")).toMatchObject({ throttled: 0, peakWritesPerMinute: 6 });
  expect(lines(await rig.box.json("plan"))).toEqual([]);
});

test("a destroy in rounds leaves nothing", async () => {
  const clusters = { a: cluster(), b: cluster(), c: cluster() };
  await using rig = await openCloud(fleetFile(clusters));
  expect((await rig.box.json("apply --yes")).code).toBe(0);
  rig.edit(fleetFile(clusters, { gcp: { ...gcp, gkeWritesPerMinute: 5 } }));
  const { code, stderr } = await rig.box.run("destroy --yes --allow-delete *");
  expect([code, stderr]).toEqual([0, expect.stringContaining("to stay within GKE's quota of writes")]);
  expect(await rig.cloud.resources()).toEqual(rig.untouched);
  expect(lines(await rig.box.json("destroy --yes"))).toEqual([]);
});

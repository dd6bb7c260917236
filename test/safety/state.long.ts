import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { bucketContent } from "../support/bucket.ts";
import type { Json } from "../support/sandbox.ts";
import { bucket, gkeFleet, openRig, type Rig } from "./rig.ts";

describe("rule 5: an apply that is not approved", () => {
  const gcs = { bucket, prefix: "keelyard" };
  const passphrase = { fromEnv: "KEELYARD_PASSPHRASE" };
  const network = (state: Json, subnets: Json = {}) =>
    gkeFleet({}, { state, clusters: {}, networks: { main: { subnets } } });

  test.each([
    ["does not move the state", { gcs }, undefined],
    ["does not decrypt the state", { gcs, passphrase }, { gcs, previousPassphrase: passphrase }],
  ])("%s", async (_, before, after) => {
    const rig = await openRig(network(before));
    rig.env.KEELYARD_PASSPHRASE = "a passphrase that is long enough";
    await rig.succeed("apply --yes");
    const stored = async () => ({
      bucket: await bucketContent(rig.cloud, bucket),
      lockFile: rig.box.read("keelyard.lock.yaml"),
    });
    const untouched = await stored();

    // With another change to approve, and with none.
    for (const subnets of [{ extra: { nodes: "10.1.0.0/24" } }, {}]) {
      rig.edit(network(after, subnets));
      expect((await rig.run("apply")).code).not.toBe(0);
      expect(await stored()).toEqual(untouched);
    }
    rig.edit(network(before));
    expect((await rig.succeed("plan")).changes).toEqual([]);

    rig.edit(network(after));
    await rig.succeed("apply --yes");
    expect((await stored()).bucket).not.toEqual(untouched.bucket);
  });
});

test("rule 8: a cluster is not reported as done when OpenTofu could not save its state", async () => {
  const state = { gcs: { bucket, prefix: "keelyard" } };
  const rig = await openRig(gkeFleet({}, { state, clusters: {} }));
  await rig.succeed("apply --yes");
  rig.edit(gkeFleet({}, { state }));
  await rig.cloud.inject({ resource: "default.tfstate", call: "storage.objects.insert", effect: 403 });
  const { code, outcomes } = await rig.run("apply --yes");
  expect(await rig.existing(/clusters\/web$/)).toHaveLength(1);
  expect({ code, outcomes }).toEqual({ code: 1, outcomes: [{ name: "web", state: "blocked" }] });

  await rig.cloud.clearFaults();
  await rig.cloud.clearCalls();
  await rig.succeed("apply --yes");
  expect((await rig.cloud.writes()).filter(({ id }) => /^container\..*\.(create|delete)$/.test(id))).toEqual([]);
});

describe("rule 8: a destroy does not report success while the cluster runs", () => {
  const stateDir = ".keelyard/fleets/shop/default/state";

  async function expectTruthfulDestroy(rig: Rig): Promise<void> {
    const { code } = await rig.run("destroy --yes --allow-delete *");
    const left = await rig.existing(/clusters\/web$|networks\//);
    if (code === 0) expect(left, "what a successful destroy left").toEqual([]);
    else expect([left.length, rig.box.has("keelyard.lock.yaml")]).toEqual([3, true]);
  }

  test("when only the ledger is lost", async () => {
    const rig = await openRig(gkeFleet());
    await rig.succeed("apply --yes");
    rmSync(rig.box.path(`${stateDir}/files/ledgers/gcp.json`));
    await expectTruthfulDestroy(rig);
  });

  test("when the state is lost, and every apply had --frozen-lock", async () => {
    const rig = await openRig(gkeFleet());
    await rig.succeed("addresses --write");
    await rig.succeed("apply --yes --frozen-lock");
    rmSync(rig.box.path(stateDir), { recursive: true });
    await expectTruthfulDestroy(rig);
  });
});

import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { expect, test } from "vitest";
import { cluster, fleetFile } from "../gke/cloud.ts";
import { workspace } from "../support/cli.ts";

const valid = { code: 0, stdout: "Valid: 1 cluster.\n", stderr: "" };

function withCache(dir = "cache") {
  const box = workspace({ "keelyard.yaml": fleetFile({ web: cluster() }) }, { env: { KEELYARD_CACHE_DIR: dir } });
  mkdirSync(box.path("cache"));
  return { box, kept: box.path("cache/compiled/validate-offline") };
}

test("validate keeps its bytecode where only the user can change it, and uses it as it is", async () => {
  const { box, kept } = withCache();
  expect(await box.run("validate")).toEqual(valid);
  const { mode, ino } = statSync(kept);
  expect(mode & 0o777).toBe(0o600);
  expect(await box.run("validate")).toEqual(valid);
  expect(statSync(kept).ino).toBe(ino);
});

test("the bytecode holds nothing of the fleet file", async () => {
  const { box } = withCache();
  box.write("keelyard.yaml", fleetFile({ "most-unusual": cluster() }));
  await box.run("validate");
  const kept = readdirSync(box.path("cache/compiled")).map((name) => box.read(`cache/compiled/${name}`));
  expect(kept.join()).toContain("must be a zone");
  expect(kept.join()).not.toContain("most-unusual");
});

test.each([
  ["empty", () => Buffer.alloc(0)],
  ["cut short", (whole: Buffer) => whole.subarray(0, 5000)],
  ["zeroed in the middle", (whole: Buffer) => Buffer.from(whole).fill(0, 4096, 65_536)],
])("bytecode that is %s is made anew", async (_, damage) => {
  const { box, kept } = withCache();
  await box.run("validate");
  const damaged = damage(readFileSync(kept));
  writeFileSync(kept, damaged);
  expect(await box.run("validate")).toEqual(valid);
  expect(readFileSync(kept).equals(damaged)).toBe(false);
});

test("a cache that can't be written makes no difference", async () => {
  expect(await withCache("keelyard.yaml").box.run("validate")).toEqual(valid);
});

test("a command that reads credentials keeps no bytecode", async () => {
  const { box } = withCache();
  expect((await box.run("status --sandbox")).code).toBe(0);
  expect(box.has("cache/compiled")).toBe(false);
});

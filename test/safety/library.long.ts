import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { execa } from "execa";
import { expect, test } from "vitest";
import { cliPath } from "../support/cli.ts";
import { gkeFleet, openRig, project, type Rig } from "./rig.ts";

const library = process.env.KEELYARD_TEST_CLI
  ? join(dirname(cliPath), "index.js")
  : fileURLToPath(new URL("../../src/index.ts", import.meta.url));

const caller = `
const [library, file] = process.argv.slice(2);
const { apply, loadFleet } = await import(library);
let thrown = 0;
const { ok } = await apply(await loadFleet({ file }), {
  yes: true,
  onEvent(event) {
    if (event.kind !== "step" || event.cluster !== "web") return;
    thrown += 1;
    throw new Error("the caller's own mistake");
  },
});
console.log(JSON.stringify({ ok, thrown }));
`;

async function runCaller(rig: Rig, source: string) {
  rig.box.write("caller.mjs", source);
  const args = ["--import", "tsx", rig.box.path("caller.mjs"), library, rig.box.path("keelyard.yaml")];
  const { exitCode, stdout, stderr } = await execa(process.execPath, args, { env: rig.env, reject: false });
  expect(exitCode, stderr).toBe(0);
  return JSON.parse(stdout);
}

test("an onEvent that throws neither ends the caller's process nor spoils the next apply", async () => {
  const rig = await openRig(gkeFleet());
  expect((await runCaller(rig, caller)).thrown).toBeGreaterThan(0);

  await rig.succeed("apply --yes");
  expect((await rig.succeed("plan")).changes).toEqual([]);
});

const slowApprover = `
const [library, file] = process.argv.slice(2);
const { apply, loadFleet } = await import(library);
const { ok } = await apply(await loadFleet({ file }), {
  async approve() {
    const now = Date.now;
    Date.now = () => now() + 3_600_000;
    return { approved: true };
  },
});
console.log(JSON.stringify({ ok }));
`;

test("an impersonated token that expired at the prompt is renewed before OpenTofu writes", async () => {
  const impersonate = `existing-nodes@${project}.iam.gserviceaccount.com`;
  const rig = await openRig(gkeFleet({}, { gcp: { project, region: "us-central1", impersonate }, clusters: {} }));
  expect(await runCaller(rig, slowApprover)).toEqual({ ok: true });
  const names = (await rig.cloud.calls()).flatMap(({ id }) => id.match(/generateAccessToken|\bnetworks\.insert/) ?? []);
  expect(names).toEqual(["generateAccessToken", "generateAccessToken", "networks.insert"]);
});

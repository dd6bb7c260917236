import { mkdtempSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import type { StateStore } from "../../src/state/store.ts";
import { tools } from "../support/programs.ts";
import { refusal } from "../support/refusal.ts";
import { aRecord, kinds, locked, teams } from "./team.ts";

const newTeam = teams();
const tofu = await tools.tofu();
const root = "openshift/a_1";

/** Runs the real OpenTofu on a root whose one resource needs no provider. Gives the exit code: 2 is a plan with changes. */
async function run(team: Awaited<ReturnType<typeof newTeam>>, store: StateStore, command: string, input = "tell-tale") {
  const { config, env } = await store.tofuBackend(root);
  const cwd = mkdtempSync(join(team.dir, "root-"));
  const main = { terraform: { backend: config }, resource: { terraform_data: { it: { input } } } };
  writeFileSync(join(cwd, "main.tf.json"), JSON.stringify(main));
  expect(JSON.stringify(main)).not.toMatch(/pg-pass|horse|dummy/);
  const options = { cwd, env: { ...team.cloud.env, ...env, TF_CLI_CONFIG_FILE: tofu.cliConfigFile } };
  await execa(tofu.path, ["init", "-input=false"], options);
  const flag = command === "plan" ? "-detailed-exitcode" : "-auto-approve";
  const { exitCode, stderr } = await execa(tofu.path, [command, "-lock=false", flag], { ...options, reject: false });
  expect(stderr).toBe("");
  return exitCode;
}

describe.each(kinds)("OpenTofu on %s state", (kind) => {
  test("plans without creating anything, and keeps its state in the store", async () => {
    const team = await newTeam(kind);
    expect(await run(team, await team.open(kind), "plan")).toBe(2);
    expect(await team.dump(kind)).toEqual({});

    await locked(await team.open(kind), async (store) => {
      await store.writeRecord(aRecord(1));
      await store.tofuBackend(root);
      expect(await store.readTofuState(root)).toBeUndefined();
      expect(await run(team, store, "apply")).toBe(0);
    });
    const stored = await team.dump(kind);
    const reader = await team.open(kind);
    expect(await run(team, reader, "plan")).toBe(0);
    expect(JSON.parse(String(await reader.readTofuState(root))).resources).toHaveLength(1);
    expect(await team.dump(kind)).toEqual(stored);

    await locked(reader, () => reader.removeTofuState(root));
    expect(Object.keys(await team.dump(kind))).toEqual([expect.stringContaining("record.json")]);
  });
});

test("state that OpenTofu and Keelyard encrypt in turn stays readable to both, through every back end", async () => {
  const team = await newTeam(...kinds);
  team.secrets.FIRST = 'a "${quoted}" %{pass} \\ phrase e\u0301 🔑\n';
  await locked(await team.open("local"), async (store) => {
    await store.writeRecord(aRecord(1));
    await run(team, store, "apply", "tell-tale 0");
  });

  let previous: string | undefined;
  for (const [index, kind] of kinds.entries()) {
    const passphrase = index % 2 ? "SECOND" : "FIRST";
    await locked(
      await team.open(kind, { passphrase, previous, knownPlaces: team.known(kinds[index - 1]) }),
      async (store) => {
        expect(JSON.stringify(await team.dump(kind))).not.toContain("tell-tale");
        expect(await run(team, store, "apply", `tell-tale ${index + 1}`)).toBe(0);
      },
    );
    expect(JSON.stringify(await team.dump(kind))).not.toContain("tell-tale");
    previous = passphrase;
  }

  const knownPlaces = team.known(kinds.at(-1));
  const wrong = await team.open("local", { passphrase: previous === "FIRST" ? "SECOND" : "FIRST", knownPlaces });
  expect((await refusal(wrong.tofuBackend(root))).code).toBe("passphrase-wrong");
  const plain = await team.open("local", { previous, knownPlaces });
  await locked(plain);
  expect(await run(team, plain, "plan", `tell-tale ${kinds.length}`)).toBe(0);
});

test("a local state file that a kill has emptied gives way to its backup", async () => {
  const team = await newTeam();
  const path = join(team.dir, "first/tofu", root, "default.tfstate");
  const store = await team.open("local");
  await locked(store, async () => {
    await store.writeRecord(aRecord(1));
    await run(team, store, "apply", "first");
    await run(team, store, "apply", "second");
  });
  truncateSync(path, 40);
  expect(await run(team, store, "plan", "first")).toBe(0);
  await locked(store, () => store.tofuBackend(root));
  expect(JSON.parse(readFileSync(path, "utf8")).resources[0].instances[0].attributes.input.value).toBe("first");
});

test("half of a first local state file, which has no backup, counts as no state", async () => {
  const team = await newTeam();
  const store = await team.open("local");
  await locked(store, async () => {
    await store.writeRecord(aRecord(1));
    await run(team, store, "apply");
  });
  truncateSync(join(team.dir, "first/tofu", root, "default.tfstate"), 40);
  expect(await store.readTofuState(root)).toBeUndefined();
  expect(await run(team, store, "plan")).toBe(2);
  await locked(store, () => run(team, store, "apply"));
  expect(await run(team, store, "plan")).toBe(0);
});

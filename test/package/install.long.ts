import { cpSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, expect, test } from "vitest";

const dir = mkdtempSync(join(tmpdir(), "keelyard-package-"));
const repository = join(dir, "repository");
// What `npm run` adds would lead a child back to this checkout's own packages.
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(package|lifecycle|config_local|config_loglevel)/.test(name)),
  ),
  PATH: process.env.PATH?.replace(/[^:]*node_modules[^:]*:/g, ""),
  KEELYARD_SANDBOX_LATENCY: "0",
};
const shell = (cwd: string, command: string) => execa("bash", ["-ec", command], { cwd, env, extendEnv: false });

function newFolder(name: string): string {
  mkdirSync(join(dir, name));
  return join(dir, name);
}

beforeAll(async () => {
  const { stdout } = await execa("git", ["ls-files", "-z", "--cached", "--others", "--exclude-standard"]);
  for (const file of stdout.split("\0").filter((file) => existsSync(file))) cpSync(file, join(repository, file));
  await shell(
    repository,
    "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm all",
  );
});
afterAll(() => rmSync(dir, { recursive: true, force: true }));

const program = `import { apply, loadFleet, plan } from "keelyard";

type Action = "create" | "update" | "replace" | "delete" | "release";

const fleet = await loadFleet({ file: "keelyard.yaml" });
const planned = await plan(fleet, { sandbox: true });
const actions: Action[] = planned.changes.map((change) => change.action);
// @ts-expect-error
export const wrong = () => apply(fleet, { yes: "please" });
const applied = await apply(fleet, { sandbox: true, yes: true });
console.log(JSON.stringify([planned.ok, actions, applied.ok]));
`;

async function expectWorking(name: string, source: string) {
  const project = newFolder(name);
  writeFileSync(join(project, "package.json"), '{ "type": "module" }');
  await shell(project, `npm install --no-audit --no-fund ${source} typescript@5.9 @types/node@20`);
  const keelyard = "PATH=$PWD/node_modules/.bin:$PATH; keelyard init gke && keelyard apply --sandbox --yes";
  await shell(project, keelyard);

  const manual = readFileSync(join(project, "node_modules/keelyard/docs/library.md"), "utf8");
  writeFileSync(join(project, "example.mjs"), /```js\n(.*?)```/s.exec(manual)[1]);
  expect((await shell(project, "node example.mjs")).stdout).toBe("[]");

  writeFileSync(join(project, "main.ts"), program);
  const { stdout } = await shell(project, "npx tsc --strict --module nodenext --target es2022 main.ts && node main.js");
  expect(JSON.parse(stdout)).toEqual([true, [], true]);
}

test("a fresh clone runs the demo and the tests, stays clean, and packs into something that works", async () => {
  await shell(dir, "git clone -q repository clone");
  const clone = join(dir, "clone");
  const { stdout } = await shell(clone, "npm run demo");
  expect(stdout).toMatch(/cluster(63|\{1\.\.63\})\s.*ready/);
  await shell(clone, "rm -r node_modules && npm test -- test/toolchain/installed.test.ts");
  expect((await shell(clone, "git status --porcelain")).stdout).toBe("");

  await shell(clone, "rm -rf dist node_modules && npm pack");
  const { version } = JSON.parse(readFileSync("package.json", "utf8"));
  await expectWorking("from-archive", join(clone, `keelyard-${version}.tgz`));
});

test("it installs from a git URL", () => expectWorking("from-git", `git+file://${repository}`));

test("it installs from a git URL for the whole machine, and names the flag that npm needs for that", async () => {
  const folder = newFolder("global");
  const install = `npm install --global --no-audit --no-fund git+file://${repository}`;
  await expect(shell(folder, `${install} --prefix linked`)).rejects.toThrow("add --install-links");
  await shell(folder, `${install} --prefix prefix --install-links`);
  expect((await shell(folder, "prefix/bin/keelyard init gke && prefix/bin/keelyard validate")).exitCode).toBe(0);
});

import { readdirSync, readFileSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { commands } from "../../src/cli/commands.ts";
import { parseCommandLine } from "../../src/cli/program.ts";
import { workspace } from "../support/cli.ts";

const example = (name: string) => readFileSync(new URL(`../../examples/${name}.yaml`, import.meta.url), "utf8");

describe("the command line", () => {
  test("takes flags on either side of the command, and gathers repeated ones", () => {
    const line = "--env plan -f a.yaml apply --only a,b{1,2} --only=c --var x=1=2 --var y= --lock-timeout 2m -y";
    expect(parseCommandLine(line.split(" "))).toMatchObject({
      command: { name: "apply" },
      flags: {
        env: "plan",
        file: "a.yaml",
        only: ["a", "b{1,2}", "c"],
        var: { x: "1=2", y: "" },
        lockTimeout: 120_000,
        yes: true,
      },
    });
  });

  test.each([
    [["aply"], "unknown command 'aply'"],
    [["plan", "--token=hunter2"], /^unknown option '--token'$/],
    [["destroy", "web"], "too many arguments"],
    [["apply", "--allow-delete", "a", "b"], "too many arguments"],
    [["apply", "--only", ""], "--only takes names"],
    [["apply", "--only", "--sandbox"], "--only needs a value before --sandbox"],
    [["apply", "--yes", "--allow-delete", "--sandbox"], "--allow-delete needs a value before --sandbox"],
    [["apply", "--env", "--sandbox"], "--env needs a value before --sandbox"],
    [["apply", "--env", "dev", "--env", "prod"], "--env takes one value"],
    [["apply", "--var", "x"], "--var takes NAME=VALUE"],
    [["apply", "--lock-timeout", "soon"], "--lock-timeout takes a duration"],
    [["sandbox", "serve", "--port", "70000"], "--port takes a number"],
  ])("refuses %j", (words, message) => {
    expect(() => parseCommandLine(words)).toThrow(message);
  });

  test.each(commands.map((command) => [command.name, command] as const))(
    "%s has help that fits, and examples that parse",
    (name, { examples }) => {
      const help = parseCommandLine([...name.split(" "), "--help"]);
      const lines = "text" in help ? help.text.split("\n") : [];
      expect(lines).toContain("Examples:");
      expect(lines.filter((line) => line.length > 80)).toEqual([]);
      for (const [line] of examples) {
        const words = /keelyard ([^>|)]*)/.exec(line)?.[1]?.trim().replaceAll("'", "").split(" ");
        if (words) expect(parseCommandLine(words)).toMatchObject({ command: { name } });
      }
    },
  );
});

describe("--json is one object on stdout, with the command's own fields", () => {
  test.each([
    ["", "usage", {}],
    ["aply", "usage", {}],
    ["plan --bogus --sandbox", "usage", { changes: [], sandbox: true }],
    ["validate", "file-not-found", { clusters: [] }],
    ["addresses -f bad.yaml", "yaml-tab", { ranges: [] }],
    ["status -f two.yaml --sandbox", "environment-required", { clusters: [] }],
  ])("after `keelyard %s`", async (line, code, fields) => {
    const box = workspace({ "bad.yaml": "a:\n\tb: 1", "two.yaml": example("gke-environments") });
    const { code: exit, stdout, stderr } = await box.run(`${line} --json`);
    expect(JSON.parse(stdout)).toMatchObject({ ok: false, diagnostics: [{ severity: "error", code }], ...fields });
    expect([exit, stderr]).toEqual([1, ""]);
  });
});

describe("init", () => {
  test("writes a file that is valid, and the schema that it names", async () => {
    const box = workspace();
    expect((await box.run("init gke-environments -f new/fleet.yaml")).stdout).toContain(
      "keelyard apply -f new/fleet.yaml --env dev --sandbox",
    );
    expect(box.read("new/fleet.yaml")).toMatch(/^# yaml-language-server: \$schema=\.\/keelyard\.schema\.json\n/);
    expect(JSON.parse(box.read("new/keelyard.schema.json"))).toEqual(JSON.parse((await box.run("schema")).stdout));
    expect(await box.run("validate -f new/fleet.yaml")).toEqual({
      code: 0,
      stdout: "Valid: 2 clusters in dev and prod.\n",
      stderr: "",
    });
  });

  test.each(["init gke", "init gke -f keelyard.yml"])("`%s` never writes over a fleet, or beside it", async (line) => {
    const box = workspace({ "keelyard.yml": "mine" });
    expect(await box.json(line)).toMatchObject({ code: 1, diagnostics: [{ code: "file-exists" }] });
    expect([readdirSync(box.dir), box.read("keelyard.yml")]).toEqual([["keelyard.yml"], "mine"]);
  });
});

describe("validate", () => {
  test("puts errors on stderr, plain and without the escapes of outside text", async () => {
    const box = workspace({ "keelyard.yaml": `${example("gke")}"a\\e[2J\\x9b": 1\nvars: { x: 1 }\n` });
    const { code, stdout, stderr } = await box.run(["validate", "--var", "\x1b[2J=1"], { env: { FORCE_COLOR: "1" } });
    expect([code, stdout]).toEqual([1, "Not valid: 2 errors.\n"]);
    expect(stderr).toMatch(/error\[unknown-key\].*\n +--> keelyard\.yaml:\d+:1\n/);
    expect(stderr).not.toMatch(/(?!\n)\p{Cc}/u);
  });

  test("needs no tool, home or secret, leaves nothing behind, and loads no other package", async () => {
    const spy = `process.on("exit", () => { if (Object.keys(require.cache).join().includes("node_modules")) process.exitCode = 9; });`;
    const box = workspace({ "keelyard.yaml": example("gke-team"), "spy/spy.cjs": spy });
    const env = { PATH: "", HOME: box.path("none"), NODE_OPTIONS: `--require ${box.path("spy/spy.cjs")}` };
    expect(await box.json("validate", { env })).toMatchObject({ code: 0, diagnostics: [] });
    expect(readdirSync(box.dir)).toEqual(["keelyard.yaml", "spy"]);
    // The spy does see a command that loads one.
    expect((await box.run("status --sandbox", { env })).code).toBe(9);
  });
});

test("addresses writes the lock file only with --write, and a page with --html", async () => {
  const box = workspace({ "keelyard.yaml": example("gke") });
  expect((await box.run("addresses --html out/plan.html")).stdout).toMatch(/10\.64\.0\.0\/\d+.*Wrote out\/plan\.html/s);
  expect([box.read("out/plan.html").includes("10.64.0.0"), box.has("keelyard.lock.yaml")]).toEqual([true, false]);
  expect((await box.run("addresses --frozen-lock")).code).toBe(1);
  expect((await box.run("addresses --write")).stdout).toContain("keelyard.lock.yaml; commit it");
  expect((await box.run("addresses --frozen-lock")).code).toBe(0);
  expect([(await box.run("addresses --html keelyard.yaml")).code, box.read("keelyard.yaml")]).toEqual([
    1,
    example("gke"),
  ]);
});

describe("an output never replaces a file of another kind", () => {
  const files = {
    "keelyard.yaml": example("proxmox"),
    "keelyard.lock.yaml": "version: 1\nenvironments:\n",
    "terraform.tfstate": '{ "version": 4, "format": "keelyard-plan" }',
    "index.html": "<!doctype html>\n<title>Our team</title>\n",
    "new/keelyard.schema.json": '{ "title": "Our own schema" }',
  };

  test.each([
    "plan --sandbox --out keelyard.yaml",
    "plan --sandbox --out link",
    "plan --sandbox --out keelyard.lock.yaml",
    "plan --sandbox --out terraform.tfstate",
    "addresses --html index.html",
    "addresses --html link",
    "init gke -f new/",
  ])("%s", async (line) => {
    const box = workspace(files);
    symlinkSync("keelyard.yaml", box.path("link"));
    expect(await box.json(line)).toMatchObject({ code: 1, diagnostics: [{ code: "file-exists" }] });
    expect(Object.keys(files).map(box.read)).toEqual(Object.values(files));
    expect(box.has("new/keelyard.yaml")).toBe(false);
  });

  test.each(["plan --sandbox --out", "addresses --html"])(
    "`%s` replaces an empty file, and then its own",
    async (line) => {
      const box = workspace({ ...files, output: "" });
      expect([(await box.run(`${line} output`)).code, (await box.run(`${line} output`)).code]).toEqual([0, 0]);
      expect(box.read("output")).toMatch(/keelyard-plan|Address plan of/);
    },
  );
});

test("plan --markdown tells a pull request of a file that does not load", async () => {
  const { code, stdout } = await workspace({ "keelyard.yaml": "name: [" }).run("plan --sandbox --markdown");
  expect(code).toBe(1);
  expect(stdout).toMatch(
    /^### Keelyard plan \(rehearsal\)\n\n\*\*The plan failed\.\*\*\n\n```text\nerror\[yaml-syntax\]/,
  );
});

test("sandbox serve prints export lines, serves until it is stopped, and ends well", async () => {
  const server = workspace().start("sandbox serve");
  const { stderr } = await server.sees(/The sandbox is at/);
  const [url] = /http:\/\/127\.0\.0\.1:\d+/.exec(stderr) ?? [];
  expect((await fetch(`${url}/sandbox/calls`)).status).toBe(200);
  server.child.kill("SIGINT");
  const { code, stdout } = await server.finished;
  expect(code).toBe(0);
  expect(stdout).toMatch(/^(export \w+=\S+\n)+$/);
  expect(stdout).toContain(`=${url}/compute/`);
});

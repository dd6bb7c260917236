import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { worldDirOf } from "../../src/fleet/folders.ts";
import { workspace } from "../support/cli.ts";
import { startSandbox } from "../support/sandbox.ts";
import { lacksProgram, openScreen } from "./screen.ts";

// Proxmox is rehearsed without OpenTofu, which makes it the quickest platform to drive the command line with.
const example = readFileSync(new URL("../../examples/proxmox.yaml", import.meta.url), "utf8");
/** With a template that exists, so that a slow sandbox begins with the VMs and not with a download. */
const lab = { "keelyard.yaml": example.replace(/image:.*\n.*\n.*/, "template: debian") };

describe.skipIf(lacksProgram("tmux"))("in a terminal", () => {
  test("apply asks first, and destroy needs the cluster's name", async () => {
    const box = workspace(lab);
    const screen = openScreen(box);
    const start = async (command: string, prompt: RegExp) => {
      screen.enter(`keelyard ${command} --sandbox; echo "ended with $?"`);
      await screen.shows(prompt);
    };

    await start("apply", /Plan: \d+ to create, in 1 cluster\.\n\nGo ahead in the sandbox\? \[y\/N\]$/);
    expect(screen.text("-e")).toContain("\x1b[32m+ create");
    screen.press("Enter");
    await screen.shows(/nothing was changed\s+ended with 1/);

    await start("apply", /\[y\/N\]$/);
    screen.enter("y");
    await screen.shows(/Applied in the sandbox: \d+ created\.\nNext: `keelyard status --sandbox`\nended with 0/);

    await start("destroy", /with all the data in them:\n {2}lab\nType the name.*:$/);
    screen.press("C-c");
    await screen.shows(/ended with 130/);
    expect((await box.json("status --sandbox")).clusters).toMatchObject([{ name: "lab", state: "ready" }]);

    await start("destroy", /Type the name.*:$/);
    screen.enter("yes");
    await screen.shows(/Still to be named:\n {2}lab\nType the name.*:$/);
    screen.enter("lab");
    await screen.shows(/Destroyed in the sandbox: \d+ deleted\.\nended with 0/);
  });

  test("with --json, the plan's warnings are shown before the question too", async () => {
    const file = lab["keelyard.yaml"].replace("version: 1.37.4", "version: 1.99.0");
    const screen = openScreen(workspace({ "keelyard.yaml": file }));
    screen.enter("keelyard apply --sandbox --json");
    await screen.shows(/\[y\/N\]$/);
    expect(screen.text()).toContain("warning[kubeadm-version]");
  });

  test("what was typed before a question does not answer it", async () => {
    const box = workspace(lab);
    const screen = openScreen(box);
    /** The command starts only once the keys are waiting in the terminal. */
    const typeAhead = async (command: string, keys: string, prompt: RegExp) => {
      const gate = `gate-${randomUUID().slice(0, 4)}`;
      screen.enter(`clear; echo "${gate}"$?; until [ -e ${gate} ]; do sleep 0.1; done; keelyard ${command} --sandbox`);
      await screen.shows(new RegExp(`${gate}0$`));
      screen.type(keys);
      await screen.shows(new RegExp(`${gate}0\\n${keys.trim().replaceAll("\r", "\\n")}$`));
      box.write(gate, "");
      await screen.shows(prompt);
    };
    const ended = /(nothing was changed|Next: .*|\d deleted\.)\s+bash[^\n]*$/;
    const state = async () => (await box.json("status --sandbox")).clusters[0].state;

    for (const keys of ["y\r", "y\ryes\r", "y"]) {
      await typeAhead("apply", keys, /\[y\/N\]$|Applied/);
      screen.press("Enter");
      await screen.shows(ended);
      expect(await state()).toBe("absent");
    }

    await box.run("apply --sandbox --yes");
    await typeAhead("destroy", "lab\r", /Type the name.*:$|Destroyed/);
    screen.press("Enter");
    await screen.shows(ended);
    expect(await state()).toBe("ready");
  });

  test("progress is live, and leaves nothing of itself after Ctrl-C", async () => {
    const screen = openScreen(workspace(lab), undefined, { KEELYARD_SANDBOX_LATENCY: "600", NO_COLOR: "1" });
    screen.enter('keelyard apply --sandbox --yes; echo "ended with $?"');
    await screen.shows(/[⠀-⣿] lab +\d:\d\d {2}\S.*lab-cp-1/);
    screen.press("C-c");
    await screen.shows(/did not finish.*stopped +1 cluster +lab.*`keelyard apply --sandbox`.*ended with 130/s);
    expect(screen.text()).not.toMatch(/[⠀-⣿]/);
    expect(screen.text("-e")).not.toContain("\x1b");
  });
});

describe("without a terminal", () => {
  test("nothing prompts or is coloured, and exit codes tell the outcome", async () => {
    const box = workspace(lab);
    expect(await box.json("apply --sandbox")).toMatchObject({ code: 1, diagnostics: [{ code: "not-approved" }] });
    const planned = await box.run("plan --sandbox --detailed-exitcode --out saved.plan");
    expect(planned.code).toBe(2);
    expect(planned.stdout).toContain("`keelyard apply --plan saved.plan --sandbox`");

    const { code, stdout, stderr } = await box.run("apply --plan saved.plan --sandbox");
    expect(code).toBe(0);
    expect(stdout).toMatch(/\+ create proxmox_vm .*Applied in the sandbox/s);
    expect(stderr).toMatch(/^\[\d+:\d\d\] lab: done$/m);
    expect(stdout + stderr).not.toMatch(/(?!\n)\p{Cc}/u);

    expect(await box.run("plan --sandbox --detailed-exitcode")).toMatchObject({
      code: 0,
      stdout: expect.stringContaining("No changes."),
    });
    expect(await box.json("destroy --sandbox --yes")).toMatchObject({
      code: 1,
      diagnostics: [{ code: "delete-not-allowed" }],
    });
  });

  test("an apply says that it waits for a task that an interrupted one left", async () => {
    const box = workspace(lab);
    const sandbox = await startSandbox({ dir: worldDirOf(box.dir), latencySeconds: 600 });
    onTestFinished(() => sandbox.close());
    await sandbox.inject({ resource: "lab-cp-1", call: "create", effect: "hang-after", times: 1 });
    const first = box.start("apply --sandbox --yes");
    await sandbox.hung();
    first.child.kill("SIGKILL");
    await first.finished;
    const { stderr } = await box.start("apply --sandbox --yes").sees(/waiting for a task/);
    expect(stderr).toMatch(/waiting for a task that is changing VM \d+ on pve/);
  });

  test("an interrupted run still prints its one object", async () => {
    const running = workspace(lab).start("apply --sandbox --yes --json", { env: { KEELYARD_SANDBOX_LATENCY: "600" } });
    await running.sees(/lab-cp-1/);
    running.child.kill("SIGTERM");
    const { code, stdout } = await running.finished;
    expect(code).toBe(130);
    expect(JSON.parse(stdout)).toMatchObject({ ok: false, sandbox: true, diagnostics: [{ code: "interrupted" }] });
  });

  test("an apply outlives the reader of its output", async () => {
    const box = workspace(lab);
    const { child, finished } = box.start("apply --sandbox --yes");
    child.stdout?.destroy();
    child.stderr?.destroy();
    expect((await finished).code).toBe(0);
    expect((await box.json("status --sandbox")).clusters).toMatchObject([{ state: "ready" }]);
  });
});

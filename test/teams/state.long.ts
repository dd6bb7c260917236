import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import type { Workspace } from "../support/cli.ts";
import { sql } from "../support/postgres.ts";
import { cluster, codes, fleetFile, passphrase, postgresBin, remoteKinds, startTeam, states } from "./repository.ts";

function workingFiles(box: Workspace): string {
  const entries = readdirSync(box.path(".keelyard"), { recursive: true, withFileTypes: true });
  const files = entries.filter((entry) => entry.isFile() && !entry.parentPath.includes("/providers/"));
  return files.map((file) => readFileSync(join(file.parentPath, file.name), "latin1")).join("\n");
}

const nothingToDo = { code: 0, changes: [] };

describe.skipIf(!postgresBin)("a fleet's state", () => {
  test("moves through every back end and passphrase, and nothing is built twice", async () => {
    const team = await startTeam();
    const labels = { owner: "tell-tale" };
    const file = (state: object) => fleetFile({ state, clusters: { web: cluster({ labels }) } });
    let box = team.checkout({ "keelyard.yaml": file(states.local) });
    expect(codes(await box.json("apply --yes"))).toEqual([]);
    expect(workingFiles(box)).toContain("tell-tale");
    expect(codes(await team.clone(box).json("apply --yes"))).toEqual(["state-missing"]);
    await team.cloud.clearCalls();

    const other = { fromFile: "other-passphrase" };
    for (const state of [
      { ...states.gcs, passphrase },
      { ...states.postgres, passphrase: other, previousPassphrase: passphrase },
      { passphrase, previousPassphrase: other },
    ]) {
      const stale = "postgres" in state ? team.clone(box) : undefined;
      box.write("keelyard.yaml", file(state));
      box.write("other-passphrase", "another long passphrase\n");
      const onlyTheMove = { changes: [{ type: "keelyard_state", action: "update" }], diagnostics: [] };
      expect(await box.json("plan --detailed-exitcode")).toMatchObject({ code: 2, ...onlyTheMove });
      expect(await box.json("apply --yes")).toMatchObject({ code: 0, ...onlyTheMove });
      expect(await box.json("plan --detailed-exitcode")).toMatchObject(nothingToDo);
      for (const secret of ["tell-tale", "pg-pass", "another long", team.env.KEELYARD_PASSPHRASE]) {
        expect(workingFiles(box) + (await team.stored()) + box.read("keelyard.lock.yaml")).not.toContain(secret);
      }
      if (stale) expect(codes(await stale.json("apply --yes"))).toEqual(["state-moved"]);
      const env = { KEELYARD_PASSPHRASE: "not the right passphrase" };
      if (!stale) expect(codes(await box.json("plan", { env }))).toEqual(["passphrase-wrong"]);
      if ("gcs" in state || stale) box = team.clone(box, ["keelyard.yaml", "keelyard.lock.yaml", "other-passphrase"]);
    }
    expect(await team.writes()).toEqual([]);
    expect(codes(await box.json("destroy --yes --allow-delete web"))).toEqual([]);
    expect((await team.cloud.resources()).filter((path) => /networks|clusters/.test(path))).toEqual([]);
  });

  test("is restored in PostgreSQL by the statement in the docs", async () => {
    const team = await startTeam();
    const box = team.checkout({ "keelyard.yaml": fleetFile({ state: states.postgres }) });
    await box.run("apply --yes");
    box.write(
      "keelyard.yaml",
      fleetFile({ state: states.postgres, clusters: { web: cluster({ labels: { a: "b" } }) } }),
    );
    await box.run("apply --yes");
    await sql(team.env.KEELYARD_POSTGRES_URL, "DELETE FROM keelyard.objects WHERE name LIKE '%record.json'");
    expect(codes(await box.json("plan"))).toEqual(["state-damaged"]);

    const statement = /```sql\n(.*?)```/s.exec(readFileSync("docs/teams.md", "utf8"))?.[1] ?? "";
    await sql(team.env.KEELYARD_POSTGRES_URL, statement.replaceAll("FLEET.ENV", "shop.default"));
    expect(await box.json("apply --yes")).toMatchObject(nothingToDo);
  });
});

test.each(remoteKinds)("on %s, a run waits for the lock, and takes over from one that is killed", async (kind) => {
  const team = await startTeam();
  const files = { "keelyard.yaml": fleetFile({ state: { ...states[kind], passphrase } }) };
  await team.cloud.inject({ resource: "web", call: "create", effect: "hang-after", times: 1 });
  const killed = team.checkout(files).start("apply --yes");
  await team.cloud.hung();

  const waiting = team.checkout(files).start("apply --yes --lock-timeout 30m");
  await waiting.sees(new RegExp(`waiting for the lock.*pid\\s+${killed.child.pid}`, "s"));
  process.kill(-killed.child.pid, "SIGKILL");
  expect(await waiting.finished).toMatchObject({ code: 0, stderr: expect.stringContaining("took over") });
  expect((await team.writes()).filter(({ id }) => id.endsWith("clusters.create"))).toHaveLength(1);
  expect(await team.checkout(files).json("plan --detailed-exitcode")).toMatchObject(nothingToDo);
});

test.each(remoteKinds)("on %s, unlock breaks the lock and its holder stops", async (kind) => {
  const team = await startTeam();
  const files = { "keelyard.yaml": fleetFile({ state: states[kind] }) };
  const networkAlone = team.checkout({ "keelyard.yaml": fleetFile({ state: states[kind], clusters: {} }) });
  expect(codes(await networkAlone.json("apply --yes"))).toEqual([]);
  await team.cloud.configure({ latencySeconds: 3600 });
  const holder = team.checkout(files).start("apply --yes --json");
  const isCreating = async () => (await team.writes()).some(({ id }) => id.endsWith("clusters.create"));
  await expect.poll(isCreating, { timeout: 600_000, interval: 500 }).toBe(true);

  const box = team.checkout(files);
  expect(await box.json("unlock")).toMatchObject({
    code: 0,
    holder: expect.stringContaining(`pid ${holder.child.pid}`),
  });
  const { code, stdout } = await holder.finished;
  expect([code, codes(JSON.parse(stdout))]).toEqual([1, ["state-lock-lost"]]);
  expect((await box.run("unlock")).stdout).toBe("Nobody holds the lock.\n");
});

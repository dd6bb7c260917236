import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { lacksShared, sharedDir } from "../support/conditions.ts";
import type { Json } from "../support/sandbox.ts";
import { cluster, codes, fleetFile, startTeam } from "./repository.ts";

const nothingToDo = { code: 0, changes: [] };

describe("in one project", () => {
  test("two environments with names of their own come and go apart", async () => {
    const team = await startTeam({ withPostgres: false });
    const box = team.checkout({
      "keelyard.yaml": fleetFile({
        networks: { "${env}-network": { subnets: { "${env}-subnet": {} } } },
        clusters: { "web-${env}": cluster({ subnet: "${env}-subnet", serviceAccount: undefined, private: true }) },
        environments: { dev: {}, prod: {} },
      }),
    });
    expect(codes(await box.json("apply --env prod --yes"))).toEqual([]);
    const prodAlone = await team.cloud.resources();
    expect(codes(await box.json("apply --env dev --yes"))).toEqual([]);
    expect(codes(await box.json("destroy --env dev --yes --allow-delete *"))).toEqual([]);
    expect(await team.cloud.resources()).toEqual(prodAlone);
    expect(await box.json("plan --env prod --detailed-exitcode")).toMatchObject(nothingToDo);
  });

  test("an environment never takes or deletes another's resources of the same name", async () => {
    const team = await startTeam({ withPostgres: false });
    const box = team.checkout({ "keelyard.yaml": fleetFile({ environments: { dev: {}, prod: {} } }) });
    expect(codes(await box.json("apply --env prod --yes"))).toEqual([]);
    await team.cloud.clearCalls();

    expect(new Set(codes(await box.json("apply --env dev --yes")))).toEqual(new Set(["name-taken"]));
    expect(await box.json("destroy --env dev --yes --allow-delete *")).toMatchObject(nothingToDo);
    expect(await team.writes()).toEqual([]);
  });

  test("a second copy of a template never takes or deletes the first one's resources", async () => {
    const team = await startTeam({ withPostgres: false });
    const [first, second] = [team.checkout({}), team.checkout({})];
    for (const box of [first, second]) {
      await box.run("init gke");
      box.write("keelyard.yaml", box.read("keelyard.yaml").replace(/^( +project:) \S+/m, "$1 team-project"));
    }
    expect(codes(await first.json("apply --yes"))).toEqual([]);
    await team.cloud.clearCalls();

    expect(new Set(codes(await second.json("apply --yes")))).toEqual(new Set(["state-lost"]));
    // Nothing tells a second copy from the first one with its state lost, so a destroy may not report success.
    const destroyed = await second.json("destroy --yes --allow-delete *");
    expect([destroyed.code, destroyed.changes, new Set(codes(destroyed))]).toEqual([1, [], new Set(["state-lost"])]);
    expect(await team.writes()).toEqual([]);
    expect(await first.json("plan --detailed-exitcode")).toMatchObject(nothingToDo);
  });

  test("of two copies that race, the loser's recovery leaves the winner's resources alone", async () => {
    const team = await startTeam({ withPostgres: false });
    const files = { "keelyard.yaml": fleetFile() };
    const [loser, winner] = [team.checkout(files), team.checkout(files)];
    await team.cloud.inject({ resource: "shop-network", call: "create", effect: "hang-before", times: 1 });
    const killed = loser.start("apply --yes");
    await team.cloud.hung();
    process.kill(-killed.child.pid, "SIGKILL");
    await killed.finished;
    expect(codes(await winner.json("apply --yes"))).toEqual([]);
    await team.cloud.clearCalls();

    expect(new Set(codes(await loser.json("apply --yes")))).toEqual(new Set(["state-lost"]));
    await loser.run("destroy --yes --allow-delete *");
    expect(await team.writes()).toEqual([]);
  });
});

test.skipIf(lacksShared())("both environments of company.yaml apply in the sandbox, with no secret set", async () => {
  const box = workspace({ "keelyard.yaml": readFileSync(join(sharedDir, "fleets/company.yaml"), "utf8") });
  for (const env of ["dev", "prod"]) {
    expect(codes(await box.json(`apply --sandbox --yes --env ${env}`))).toEqual([]);
  }
  for (const env of ["dev", "prod"]) {
    expect(await box.json(`plan --sandbox --detailed-exitcode --env ${env}`)).toMatchObject(nothingToDo);
    const { clusters } = await box.json(`status --sandbox --env ${env}`);
    expect(clusters.map(({ name, state }: Json) => [name, state])).toEqual([[`apps-${env}`, "ready"]]);
  }
  expect(box.has("keelyard.lock.yaml")).toBe(false);
});

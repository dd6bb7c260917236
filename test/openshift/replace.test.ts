import { expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { errorsOf } from "./rehearsal.ts";
import { storedFiles } from "./stored.ts";

const box = () => workspace(storedFiles("0.1.0"));

test("--replace plans a worker's replacement, which needs its pool's name", async () => {
  const result = await box().json("apply --sandbox --yes --replace ocp/worker-0");
  expect(result.changes).toMatchObject([
    { action: "replace", name: "worker-0", guard: "ocp/worker", reason: expect.stringContaining("drained") },
  ]);
  expect(errorsOf(result)).toMatchObject([
    { code: "delete-not-allowed", hint: expect.stringContaining("--allow-delete ocp/worker") },
  ]);
});

test.for(["ocp/master-0", "ocp/worker-9"])("--replace refuses %s", async (name) => {
  expect(errorsOf(await box().json(`plan --sandbox --replace ${name}`))).toMatchObject([{ code: "machine-unknown" }]);
});

import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { workspace } from "../support/cli.ts";

test("in a rehearsal, kubeconfig fails for a cluster that is not built, and skips one whose machines do not run", async () => {
  const file = readFileSync(new URL("../../examples/hosts.yaml", import.meta.url), "utf8");
  const box = workspace({ "keelyard.yaml": file });
  expect(await box.json("kubeconfig --sandbox")).toMatchObject({
    code: 1,
    diagnostics: [{ code: "cluster-not-built" }],
  });
  expect(await box.json("apply --sandbox --yes")).toMatchObject({ code: 0 });
  expect(await box.json("kubeconfig --sandbox --merge")).toMatchObject({
    code: 0,
    contexts: [],
    skipped: [{ step: "make a context", reason: "it needs a running machine" }],
  });
});

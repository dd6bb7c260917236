import { expect, test } from "vitest";
import { templates } from "../../src/cli/commands/init.ts";
import { workspace } from "../support/cli.ts";

/** No address for Let's Encrypt is right for every user, so that template warns until its own is replaced. */
const warnings = { "gke-addons": [{ severity: "warning", code: "acme-email" }] };

test.each(Object.keys(templates))("`init %s` is rehearsed as it is, by the command that it suggests", async (name) => {
  const box = workspace();
  const [, flags] = /keelyard apply (.*--sandbox)/.exec((await box.run(`init ${name}`)).stdout) ?? [];
  expect(await box.json(`apply ${flags} --yes`)).toMatchObject({ code: 0, diagnostics: warnings[name] ?? [] });
  expect(await box.json(`plan ${flags} --detailed-exitcode`)).toMatchObject({ code: 0, changes: [] });
});

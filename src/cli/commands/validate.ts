import { counted } from "../../base/numbers.ts";
import type { ValidateResult } from "../../fleet/results.ts";
import { listNames } from "../../spec/names.ts";
import { defineCommand } from "../command.ts";
import { fileFlags, onlyFlag, type RunFlags, sandboxFlag } from "../flags.ts";
import { wrap } from "../layout.ts";
import { loadOptions } from "../operate.ts";
import { tally } from "../views/diagnostics.ts";

export const validate = defineCommand<RunFlags, ValidateResult>({
  name: "validate",
  summary: "run every offline check",
  description:
    "Runs every offline check. It needs no credentials, network or tools, and reads no secret. Without --env it checks every environment.",
  flags: [
    ...fileFlags,
    { ...onlyFlag, about: "list only these clusters; the whole fleet is checked" },
    { ...sandboxFlag, about: "makes no difference here" },
  ],
  examples: [
    ["keelyard validate", "check keelyard.yaml"],
    ["keelyard validate -f fleet.yaml --env prod --json", "check one environment, for a script"],
  ],
  empty: { clusters: [] },
  async run(flags) {
    const { validate } = await import("../../fleet/operations/validate.ts");
    const result = await validate(loadOptions(flags));
    if (!flags.only || !result.ok) return result;
    const { select } = await import("../../fleet/selection.ts");
    const chosen = new Set(select([...new Set(result.clusters.map(({ name }) => name))], flags.only));
    return { ...result, clusters: result.clusters.filter(({ name }) => chosen.has(name)) };
  },
  show: () => [],
  conclude({ ok, diagnostics, clusters }, out) {
    const problems = tally(diagnostics);
    if (!ok) return [`${out.paint("red", "Not valid:")} ${problems}.`];
    const environments = [...new Set(clusters.flatMap(({ environment }) => environment ?? []))];
    const where = environments.length > 0 ? ` in ${listNames(environments, 6)}` : "";
    const found = `${counted(clusters.length, "cluster")}${where}${problems && `, with ${problems}`}.`;
    return wrap(`${out.paint("green", "Valid:")} ${found}`, out);
  },
});

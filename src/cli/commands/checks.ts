import { counted } from "../../base/numbers.ts";
import { hasErrors } from "../../diagnostics/diagnostic.ts";
import type { DoctorResult, ValidateResult } from "../../fleet/results.ts";
import { listNames } from "../../spec/names.ts";
import { defineCommand, fileFlags, onlyFlag, type RunFlags, sandboxFlag } from "../command.ts";
import { table, wrap } from "../layout.ts";
import { loadIfPresent, loadOptions, withProgress } from "../operate.ts";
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

export const doctor = defineCommand<RunFlags, DoctorResult>({
  name: "doctor",
  summary: "check tools and credentials",
  description:
    "Checks the tools and credentials that the fleet needs, and says what is missing. Without a fleet file it checks the tools alone.",
  flags: [...fileFlags, sandboxFlag],
  examples: [["keelyard doctor --env prod", "check before a first apply"]],
  empty: { checks: [], skipped: [] },
  async run(flags, terminal) {
    const { doctor } = await import("../../fleet/operations/doctor.ts");
    const fleet = await loadIfPresent(flags);
    return withProgress(flags, terminal, (options) => doctor(fleet, options));
  },
  show: ({ checks }, out) =>
    table(
      checks.map(({ subject, found = "", diagnostics }) => {
        const fine = diagnostics.length === 0 ? out.paint("green", "ok") : out.paint("yellow", "warning");
        return [hasErrors(diagnostics) ? out.paint("red", "failed") : fine, subject, found];
      }),
      out,
    ),
  conclude: ({ diagnostics, sandbox }) => [
    `${tally(diagnostics) || "Nothing is missing"}${sandbox ? ", for a rehearsal in the sandbox" : ""}.`,
  ],
});

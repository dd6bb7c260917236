import { hasErrors } from "../../diagnostics/diagnostic.ts";
import type { DoctorResult } from "../../fleet/results.ts";
import { defineCommand } from "../command.ts";
import { fileFlags, type RunFlags, sandboxFlag } from "../flags.ts";
import { table } from "../layout.ts";
import { loadIfPresent, withProgress } from "../operate.ts";
import { tally } from "../views/diagnostics.ts";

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

import { diagnosticsOf } from "../../diagnostics/failure.ts";
import type { PlanResult } from "../../fleet/results.ts";
import { namesArgument } from "../../spec/names.ts";
import {
  defineCommand,
  fromLiveFlag,
  frozenLockFlag,
  pathFlag,
  type RunFlags,
  refreshFlag,
  reimageFlag,
  replaceFlag,
  runFlags,
  trustHostKeyFlag,
} from "../command.ts";
import { harmless } from "../harmless.ts";
import { wrap } from "../layout.ts";
import { operate } from "../operate.ts";
import { nextCommand, quoted } from "../views/next-command.ts";
import { planView } from "../views/plan.ts";
import { rehearsalView } from "../views/rehearsal.ts";

interface PlanFlags extends RunFlags {
  out?: string;
  replace?: string[];
  reimage?: boolean;
  detailedExitcode?: boolean;
  markdown?: boolean;
}

export const plan = defineCommand<PlanFlags, PlanResult & { markdown?: string }>({
  name: "plan",
  summary: "show what would change",
  description:
    "Shows what apply would change, drift included, and the field that forces each replacement. It changes nothing and takes no lock.",
  flags: [
    ...runFlags,
    pathFlag("--out <FILE>", "save the plan, for apply --plan"),
    { syntax: "--detailed-exitcode", about: "exit with 2 if there are changes" },
    { syntax: "--markdown", about: "print a summary for a pull request" },
    fromLiveFlag,
    frozenLockFlag,
    refreshFlag,
    replaceFlag,
    reimageFlag,
    trustHostKeyFlag,
  ],
  examples: [
    ["keelyard plan --sandbox", "plan against the emulated APIs"],
    ["keelyard plan --env prod --out prod.plan --markdown > comment.md", "save a plan for review"],
    ["keelyard plan --env prod --detailed-exitcode", "look for drift"],
  ],
  empty: { changes: [], skipped: [] },
  async run(flags, terminal) {
    const { plan } = await import("../../fleet/operations/plan.ts");
    const { out, replace, reimage, fromLive, sandbox = false } = flags;
    const planning = operate(flags, terminal, (fleet, options) =>
      plan(fleet, { ...options, out, replace, reimage, fromLive }),
    );
    if (!flags.markdown) return planning;
    // A fleet file that does not load must be reported in Markdown too.
    const result = await planning.catch(
      (thrown: unknown): PlanResult => ({
        ok: false,
        diagnostics: diagnosticsOf(thrown),
        sandbox,
        skipped: [],
        changes: [],
      }),
    );
    const { markdownView } = await import("../views/markdown.ts");
    return { ...result, markdown: markdownView(harmless(result), flags.env).join("\n") };
  },
  async show(result, out) {
    if (result.markdown !== undefined) return [result.markdown];
    if (!result.ok && result.changes.length === 0) return [];
    return planView(result, out);
  },
  conclude({ ok, sandbox, mustName = [], rehearsal }, out, flags) {
    if (flags.markdown) return [];
    const copied = rehearsal ? ["", ...rehearsalView(rehearsal, out)] : [];
    if (!ok) return copied;
    const allowing = mustName.length > 0 ? ` --allow-delete ${namesArgument(mustName)}` : "";
    const applying =
      flags.out && nextCommand(`apply --plan ${quoted(flags.out)}${allowing}`, { ...flags, only: undefined });
    const lines = [
      ...(sandbox ? [`This was a rehearsal, against ${rehearsal ? "a copy of what exists" : "the sandbox"}.`] : []),
      ...(applying ? [`Saved. To make these changes, run \`${applying}\``] : []),
      ...(allowing && !applying ? [`An apply needs these names, at its prompt or as \`${allowing.trim()}\``] : []),
    ];
    return [...copied, ...lines.flatMap((line) => wrap(line, out))];
  },
  exitCode: ({ changes }, flags) => (flags.detailedExitcode && changes.length > 0 ? 2 : 0),
});

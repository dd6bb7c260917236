import type { ApplyResult } from "../../fleet/results.ts";
import { defineCommand } from "../command.ts";
import { trustHostKeyFlag, type WriteFlags, writeFlags } from "../flags.ts";
import { operate } from "../operate.ts";
import { outcomeView } from "../views/outcome.ts";

export const destroy = defineCommand<WriteFlags, ApplyResult>({
  name: "destroy",
  summary: "delete what the fleet built",
  description:
    "Deletes what the fleet built, in reverse order. Each cluster must be named, at the prompt or in --allow-delete; --yes is not enough. A protected cluster is refused, and a project is never deleted.",
  flags: [...writeFlags, trustHostKeyFlag],
  examples: [
    ["keelyard destroy --env dev", "destroy an environment, naming its clusters at the prompt"],
    ["keelyard destroy --only web --yes --allow-delete web", "destroy one cluster"],
    ["keelyard destroy --sandbox --yes --allow-delete '*'", "empty the sandbox"],
  ],
  empty: { changes: [], outcomes: [], skipped: [] },
  async run(flags, terminal) {
    const { destroy } = await import("../../fleet/operations/apply.ts");
    return operate(flags, terminal, destroy);
  },
  show: () => [],
  conclude: (result, out, flags) => outcomeView("destroy", result, flags, out),
});

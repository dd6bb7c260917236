import type { StatusResult } from "../../fleet/results.ts";
import { defineCommand, type RunFlags, runFlags } from "../command.ts";
import { operate } from "../operate.ts";

export const status = defineCommand<RunFlags, StatusResult>({
  name: "status",
  summary: "show each cluster's state, version and outputs",
  description:
    "Shows each cluster's state (absent, partial, ready or failed), version and outputs, from live data. It takes no lock. Like clusters of a large fleet share a row.",
  flags: runFlags,
  examples: [
    ["keelyard status --env prod", "see a whole environment"],
    ["keelyard status --only web --json", "read one cluster's outputs in a script"],
  ],
  empty: { clusters: [], shared: [], skipped: [] },
  async run(flags, terminal) {
    const { status } = await import("../../fleet/operations/status.ts");
    return operate(flags, terminal, status);
  },
  show: async (result, out) => (await import("../views/status.ts")).statusView(result, out),
});

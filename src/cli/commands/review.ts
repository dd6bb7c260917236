import type { CostResult } from "../../fleet/operations/cost.ts";
import type { RenderResult } from "../../fleet/operations/render.ts";
import { defineCommand, fileFlags, onlyFlag, type RunFlags, sandboxFlag } from "../command.ts";
import { load } from "../operate.ts";
import { costView } from "../views/cost.ts";

const flags = [...fileFlags, onlyFlag, { ...sandboxFlag, about: "makes no difference here" }];

export const render = defineCommand<RunFlags, RenderResult & { yaml?: string }>({
  name: "render",
  summary: "show the resolved fleet, and where each value comes from",
  description:
    "Shows the fleet once includes, references, globs, patterns and the environment are resolved, with the file and line of each value. It works offline, and reads no secret.",
  flags,
  examples: [["keelyard render --env prod --only web", "see why a cluster has a setting"]],
  empty: { sections: {}, clusters: {} },
  async run(given) {
    const fleet = await load(given);
    const { render } = await import("../../fleet/operations/render.ts");
    const result = render(fleet, { only: given.only });
    if (given.json || !result.ok) return result;
    const { annotatedYaml } = await import("../views/render.ts");
    return { ...result, yaml: annotatedYaml(result, fleet) };
  },
  show: ({ yaml }) => yaml?.trimEnd().split("\n") ?? [],
});

export const cost = defineCommand<RunFlags, CostResult>({
  name: "cost",
  summary: "show list prices a month",
  description:
    "Shows what the fleet costs a month at list prices, from every pool at its minimum to every pool at its maximum. It works offline.",
  flags,
  examples: [["keelyard cost --env prod", "price one environment"]],
  empty: { currency: "USD", discount: 0, total: { min: null, max: null }, clusters: [], leftOut: [] },
  async run(given) {
    const fleet = await load(given);
    const { cost } = await import("../../fleet/operations/cost.ts");
    return cost(fleet, { only: given.only });
  },
  async show(result, out) {
    if (!result.ok) return [];
    return costView(result, out);
  },
});

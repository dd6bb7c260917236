import { defineCommand } from "../command.ts";

export const schema = defineCommand({
  name: "schema",
  summary: "print the fleet file's JSON Schema",
  description:
    "Prints the JSON Schema (draft 7) of the fleet file, from which editors complete keys and flag unknown ones. With --json it is the result's `schema`.",
  flags: [],
  examples: [["keelyard schema > keelyard.schema.json", "refresh an editor's copy after an upgrade"]],
  async run() {
    const { fleetSchema } = await import("../../fleet/operations/schema.ts");
    return { ok: true, diagnostics: [], schema: fleetSchema() };
  },
  show: (result) => [JSON.stringify(result.schema, null, 2)],
});

import { counted } from "../../base/numbers.ts";
import type { ExportResult } from "../../fleet/results.ts";
import { defineCommand, fileFlags, type RunFlags, sandboxFlag } from "../command.ts";
import { brief, paragraphs, wrap } from "../layout.ts";
import { operate } from "../operate.ts";

export const exportRoot = defineCommand<RunFlags, ExportResult>({
  name: "export",
  summary: "write a plain OpenTofu root for the GCP resources",
  description:
    "Writes a readable OpenTofu root for the fleet's GCP resources, with import blocks for what exists and no secret, and says what it leaves out. It changes nothing in the cloud.",
  arguments: [{ syntax: "<DIR>", about: "an empty or new folder", complete: "file" }],
  flags: [...fileFlags, sandboxFlag],
  examples: [["keelyard export tofu-prod --env prod", "audit an environment, or leave Keelyard"]],
  empty: { files: [], leftOut: [], skipped: [] },
  async run(flags, terminal, [dir = ""]) {
    const { exportRoot } = await import("../../fleet/operations/export.ts");
    return operate(flags, terminal, (fleet, options) => exportRoot(fleet, { ...options, dir }));
  },
  show({ ok, files, imports, creates, leftOut, sandbox }, out) {
    if (!ok) return [];
    const from = sandbox ? ", from the sandbox" : "";
    return paragraphs(
      wrap(`Wrote ${counted(files.length, "file")}${from}: ${brief(files, 12)}`, out, "", "  "),
      leftOut.length > 0 ? ["Left out:", ...leftOut.flatMap((sentence) => wrap(sentence, out, "  - "))] : [],
      wrap(
        `In that folder, \`tofu init && tofu plan\` has ${counted(imports, "resource")} to import and ${creates} to create.`,
        out,
      ),
    );
  },
});

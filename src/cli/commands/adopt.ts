import type { AdoptResult } from "../../fleet/results.ts";
import { splitNames } from "../../spec/names.ts";
import {
  defineCommand,
  fileFlags,
  frozenLockFlag,
  lockTimeoutFlag,
  pathFlag,
  sandboxFlag,
  type WriteFlags,
} from "../command.ts";
import { brief, paragraphs, wrap } from "../layout.ts";
import { operate } from "../operate.ts";
import { nextCommand } from "../views/next-command.ts";
import { changesView } from "../views/plan.ts";

interface AdoptFlags extends WriteFlags {
  network?: boolean;
  terraformState?: string;
  dryRun?: boolean;
}

export const adopt = defineCommand<AdoptFlags, AdoptResult>({
  name: "adopt",
  summary: "take over clusters that already exist",
  description:
    "Takes over clusters that already exist, changing nothing but their mark. For one that the file does not declare, it prints the YAML to add. It refuses if the file as written would replace or delete anything. After the state is lost, adopt '*' rebuilds it from the marks.",
  arguments: [{ syntax: "<NAMES...>", about: "the clusters to take over", complete: "cluster" }],
  flags: [
    ...fileFlags,
    sandboxFlag,
    { syntax: "--network", about: "take over their networks and subnets too" },
    pathFlag("--terraform-state <FILE>", "the state that manages them now, for exact removed blocks"),
    { syntax: "--dry-run", about: "show what would be taken over, and change nothing" },
    frozenLockFlag,
    lockTimeoutFlag,
  ],
  examples: [
    ["keelyard adopt legacy --dry-run", "see the YAML for a cluster, and how it differs from the file"],
    ["keelyard adopt 'legacy-*' --network --terraform-state terraform.tfstate", "move in from Terraform"],
    ["keelyard adopt '*'", "rebuild a lost state"],
  ],
  empty: { adopted: [], changes: [], skipped: [] },
  async run(flags, terminal, args) {
    const { adopt } = await import("../../fleet/operations/adopt.ts");
    const { network, terraformState, dryRun } = flags;
    const own = { names: args.flatMap(splitNames), network, terraformState, dryRun };
    return operate(flags, terminal, (fleet, options) => adopt(fleet, { ...options, ...own }));
  },
  async show({ yaml, changes, removedBlocks }, out) {
    const titled = (title: string, lines: string[]): string[] =>
      lines.length > 0 ? [out.paint("bold", title), ...lines] : [];
    return paragraphs(
      titled("# Add this to the fleet file:", yaml?.trimEnd().split("\n") ?? []),
      titled("How they differ from the file:", changesView({ changes }, out)),
      titled("# Put this in place of their Terraform, so that it lets go:", removedBlocks?.trimEnd().split("\n") ?? []),
    );
  },
  conclude({ ok, adopted, sandbox }, out, flags) {
    if (!ok || adopted.length === 0) return [];
    const names = `${brief(adopted, 20)}${sandbox ? " in the sandbox" : ""}`;
    const text = flags.dryRun
      ? `Would adopt ${names}. Nothing was changed.`
      : `Adopted ${names}. Next: \`${nextCommand("plan", flags)}\``;
    return ["", ...wrap(text, out)];
  },
});

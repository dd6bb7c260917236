import { counted } from "../../base/numbers.ts";
import type { KubeconfigResult } from "../../fleet/operations/kubeconfig.ts";
import { defineCommand } from "../command.ts";
import { type RunFlags, runFlags } from "../flags.ts";
import { operate } from "../operate.ts";

export const kubeconfig = defineCommand<RunFlags & { merge?: boolean }, KubeconfigResult>({
  name: "kubeconfig",
  summary: "print a kubeconfig with one context for each cluster",
  description:
    "Prints a kubeconfig with one context for each cluster that exists. GKE contexts are named as gcloud names them. Other platforms' contexts hold an administrator's key.",
  flags: [
    ...runFlags,
    { syntax: "--merge", about: "add the contexts to $KUBECONFIG or ~/.kube/config, and keep a backup" },
  ],
  examples: [
    ["keelyard kubeconfig --merge", "add every cluster to your own kubeconfig"],
    ["keelyard kubeconfig --only web > web.kubeconfig", "write one cluster's to a file"],
  ],
  empty: { contexts: [], merged: [], skipped: [] },
  async run(flags, terminal) {
    const { kubeconfig } = await import("../../fleet/operations/kubeconfig.ts");
    return operate(flags, terminal, (fleet, options) => kubeconfig(fleet, { ...options, merge: flags.merge }));
  },
  async show({ kubeconfig: config, contexts, merged, sandbox }) {
    if (config) {
      const { stringify } = await import("yaml");
      return stringify(config, { version: "1.1", lineWidth: 0, aliasDuplicateObjects: false }).trimEnd().split("\n");
    }
    if (contexts.length === 0 || sandbox) return [];
    return [
      ...merged.map(({ file, backup }) => (backup ? `Updated ${file}; the backup is ${backup}` : `Created ${file}`)),
      `Your kubeconfig ${merged.length > 0 ? "now" : "already"} has ${counted(contexts.length, "context")} of this fleet:`,
      ...contexts.map(({ context }) => `  ${context}`),
    ];
  },
});

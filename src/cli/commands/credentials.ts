import { counted } from "../../base/numbers.ts";
import type { ConsoleLoginResult } from "../../fleet/operations/console-login.ts";
import type { KubeconfigResult } from "../../fleet/operations/kubeconfig.ts";
import type { RenewResult } from "../../fleet/operations/renew-certs.ts";
import {
  defineCommand,
  lockTimeoutFlag,
  type RunFlags,
  runFlags,
  trustHostKeyFlag,
  type WriteFlags,
  withNames,
} from "../command.ts";
import { wrap } from "../layout.ts";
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

export const consoleLogin = defineCommand<RunFlags, ConsoleLoginResult>({
  name: "console-login",
  summary: "print each OpenShift console's URL and kubeadmin password",
  flags: runFlags,
  examples: [["keelyard console-login --only ocp", "sign in to one cluster's console for the first time"]],
  empty: { logins: [], skipped: [] },
  async run(flags, terminal) {
    const { consoleLogin } = await import("../../fleet/operations/console-login.ts");
    return operate(flags, terminal, consoleLogin);
  },
  show: ({ logins }) =>
    logins.flatMap(({ cluster, url, user, password }) => [
      cluster,
      `  URL       ${url}`,
      `  user      ${user}`,
      `  password  ${password}`,
    ]),
});

export const renewCerts = defineCommand<WriteFlags, RenewResult>({
  name: "renew-certs",
  summary: "renew a kubeadm cluster's certificates",
  description:
    "Renews the control planes' certificates, restarts one control plane at a time, and refreshes the stored kubeconfig. It works after expiry too. With one control plane, the API is away for about a minute.",
  arguments: [{ syntax: "[NAMES]", about: "the clusters (default: all)", complete: "cluster" }],
  flags: [...runFlags, lockTimeoutFlag, trustHostKeyFlag],
  examples: [["keelyard renew-certs lab", "give a cluster another year"]],
  empty: { renewed: [], skipped: [] },
  async run(flags, terminal, [names]) {
    const { renewCerts } = await import("../../fleet/operations/renew-certs.ts");
    return operate(withNames(flags, names), terminal, renewCerts);
  },
  show: ({ renewed }, out) => [
    ...renewed.flatMap(({ cluster, expires }) =>
      wrap(`The certificates of ${cluster} now last until ${expires.slice(0, 10)}.`, out),
    ),
    ...(renewed.length > 0 ? wrap("Next: `keelyard kubeconfig --merge` replaces your own copy.", out) : []),
  ],
});

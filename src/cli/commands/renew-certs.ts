import type { RenewResult } from "../../fleet/operations/renew-certs.ts";
import { defineCommand } from "../command.ts";
import { lockTimeoutFlag, runFlags, trustHostKeyFlag, type WriteFlags } from "../flags.ts";
import { wrap } from "../layout.ts";
import { operate } from "../operate.ts";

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
    const only = names === undefined ? flags.only : [names, ...(flags.only ?? [])];
    return operate({ ...flags, only }, terminal, renewCerts);
  },
  show: ({ renewed }, out) => [
    ...renewed.flatMap(({ cluster, expires }) =>
      wrap(`The certificates of ${cluster} now last until ${expires.slice(0, 10)}.`, out),
    ),
    ...(renewed.length > 0 ? wrap("Next: `keelyard kubeconfig --merge` replaces your own copy.", out) : []),
  ],
});

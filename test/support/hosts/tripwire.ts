import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";
import type { Lab, TestHost } from "./lab.ts";

/** Stands before the real sudo, and asks the tripwire before and after each script. An answer of `fail` ends it. */
const sudo = (port: number) => `#!/bin/bash
input=$(mktemp); trap 'rm -f "$input"' EXIT; cat >"$input"
ask() { [ "$(curl -sS --data-binary @"$input" "http://192.0.2.1:${port}/$1/$HOSTNAME")" = go ]; }
ask before || { echo "refused by the test" >&2; exit 1; }
/usr/bin/sudo "$@" <"$input"; code=$?
ask after || { echo "lost by the test" >&2; exit 1; }
exit $code`;

/** The kind of a script that changes something: a change's title, or the verb of kubectl, kubeadm or etcdctl. */
function kindOf(script: string): string | undefined {
  const title = /\/run\/keelyard\/([\w-]+)-[0-9a-f]{8}-[0-9a-f-]{27}\.code/.exec(script)?.[1];
  if (title) return title.replaceAll("-", " ");
  if (/ patch node .*"unschedulable":/.test(script))
    return script.includes('"unschedulable":true') ? "cordon" : "uncordon";
  const commands = [
    ...script.matchAll(/kubectl --kubeconfig .*? --request-timeout \S+ (?:-n \S+ )?(?!get |-n )(delete \w+|\w+)/g),
    ...script.matchAll(/^\s*(?:until )?(?:kubeadm|etcdctl) (?!member list|endpoint )([a-z][-a-z]*(?: [a-z]+)?)/gm),
  ];
  return commands[0]?.[1];
}

export interface Trap {
  kind: string;
  nth: number;
  moment: "before" | "after";
  /** The host waits for it. */
  spring(): Promise<"go" | "fail">;
}

/** Sees each script that Keelyard runs on the hosts that it is laid on, and can hold or fail one. */
export async function openTripwire(lab: Lab) {
  let seen = { before: [] as string[], after: [] as string[] };
  let trap: Trap | undefined;
  const server = createServer(async (request, response) => {
    const moment = request.url?.split("/")[1] as Trap["moment"];
    const kind = kindOf(await text(request));
    if (kind) seen[moment].push(kind);
    const nth = seen[moment].filter((one) => one === kind).length;
    const due = trap?.moment === moment && trap.kind === kind && trap.nth === nth ? trap : undefined;
    if (due) trap = undefined;
    response.end((await due?.spring()) ?? "go");
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const { port } = server.address() as AddressInfo;
  await lab.forward(port, "192.0.2.1");

  return {
    layOn: (host: TestHost) =>
      host.run(`cat >/usr/local/bin/sudo <<'END'\n${sudo(port)}\nEND\nchmod +x /usr/local/bin/sudo`),
    /** Starts counting anew. */
    set(next?: Trap) {
      seen = { before: [], after: [] };
      trap = next;
    },
    /** The kinds of the scripts that changed something, in order. */
    calls: () => seen.before,
    isSet: () => trap !== undefined,
    close: () => void server.close(),
  };
}

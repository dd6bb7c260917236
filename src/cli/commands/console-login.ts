import type { ConsoleLoginResult } from "../../fleet/operations/console-login.ts";
import { defineCommand } from "../command.ts";
import { type RunFlags, runFlags } from "../flags.ts";
import { operate } from "../operate.ts";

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

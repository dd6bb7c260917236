import { error } from "../../diagnostics/diagnostic.ts";
import type { ConsoleLogin } from "../../platforms/platform.ts";
import type { Fleet } from "../../spec/fleet.ts";
import type { RunOptions } from "../options.ts";
import type { RunResult } from "../results.ts";
import { withSession } from "../session.ts";

export interface ConsoleLoginResult extends RunResult {
  /** Each holds a password. */
  logins: (ConsoleLogin & { cluster: string })[];
}

/** How to sign in to the web console of each cluster that has one. It takes no lock. */
export async function consoleLogin(fleet: Fleet, options: RunOptions = {}): Promise<ConsoleLoginResult> {
  // A session takes every secret out of its result, and here the passwords are what was asked for.
  const logins: ConsoleLoginResult["logins"] = [];
  const result = await withSession(
    fleet,
    options,
    { command: "console-login", takesLock: false, empty: {} },
    async (session) => {
      for (const cluster of session.selected) {
        const login = await (await session.connectionOf(cluster)).consoleLogin?.(cluster);
        if (login) logins.push({ cluster, ...login });
      }
      const hint = "only OpenShift clusters have one, once `keelyard apply` has installed them";
      if (logins.length === 0)
        session.report([error("openshift-not-installed", "none of these clusters has a console", { hint })]);
      return {};
    },
  );
  return { ...result, logins };
}

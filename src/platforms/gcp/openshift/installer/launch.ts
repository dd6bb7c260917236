import { httpClient } from "../../../../base/http.ts";
import { error } from "../../../../diagnostics/diagnostic.ts";
import { errnoOf, KeelyardError, messageOf } from "../../../../diagnostics/failure.ts";
import type { Run } from "../../../../engine/run.ts";
import { type Files, newDirectory, readDirectory } from "./directory.ts";

export interface Invocation {
  args: readonly string[];
  /** What its directory holds. Left out for a command that takes no `--dir`. */
  files?: Files;
  /** A service-account key's JSON. */
  key?: string;
  proxy?: string;
  onLine(line: string): void;
}

export interface Exit {
  /** Undefined if a signal ended it. */
  code: number | undefined;
  stdout: string;
  files: Files;
}

export type Launch = (invocation: Invocation) => Promise<Exit>;

type Caller = Pick<Run, "env" | "signal" | "scratchDir">;

/** Runs the user's program in a private copy of the directory. It gets no input, so that it can't prompt. */
export function launchProgram(run: Caller, program: string): Launch {
  return async ({ args, files, key, proxy, onLine }) => {
    const { execa } = await import("execa");
    const dir = await newDirectory(run.scratchDir, files ?? {});
    const keyFile = key && `${await newDirectory(run.scratchDir, { "key.json": key })}/key.json`;
    const child = execa(program, files ? [...args, "--dir", dir] : args, {
      cwd: dir,
      stdin: "ignore",
      reject: false,
      cancelSignal: run.signal,
      extendEnv: false,
      env: {
        ...run.env,
        // Releases differ in which of the two they read first.
        ...(keyFile && { GOOGLE_APPLICATION_CREDENTIALS: keyFile, GOOGLE_CREDENTIALS: keyFile }),
        ...(proxy && { HTTPS_PROXY: proxy, https_proxy: proxy, NO_PROXY: "", no_proxy: "" }),
      },
    });
    for await (const line of child.iterable({ from: "stderr" })) onLine(line);
    const result = await child;
    run.signal.throwIfAborted();
    if (errnoOf(result.cause)) {
      const hint = "name a working openshift-install for this machine with `installer:`";
      throw new KeelyardError(
        error("openshift-installer", `can't run ${program} (${errnoOf(result.cause)})`, { hint }),
      );
    }
    return { code: result.exitCode, stdout: result.stdout, files: await readDirectory(dir) };
  };
}

/** Has the sandbox's stand-in answer. It is told the kind of the key, and never the key. */
export function launchStandIn({ env, signal }: Caller, endpoint: string): Launch {
  const http = httpClient({ env, signal, timeoutMs: 120_000 });
  return async ({ args, files = {}, key, onLine }) => {
    const body = JSON.stringify({ files, credentialType: key && JSON.parse(key).type });
    try {
      const { content } = await http.send({ method: "POST", url: endpoint + args.join("/"), body });
      const { stderr, ...exit } = JSON.parse(content.toString()) as Exit & { stderr: string };
      for (const line of stderr.split("\n")) onLine(line);
      return exit;
    } catch (thrown) {
      signal.throwIfAborted();
      throw new KeelyardError(
        error("openshift-installer", `the stand-in installer failed at \`${args.join(" ")}\`: ${messageOf(thrown)}`, {
          hint: "run the same command again",
        }),
      );
    }
  };
}

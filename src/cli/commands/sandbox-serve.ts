import { once } from "node:events";
import { diagnosticsOf } from "../../diagnostics/failure.ts";
import type { Result } from "../../fleet/results.ts";
import { defineCommand, type FileFlags, fileFlags, pathFlag } from "../command.ts";
import { wrap } from "../layout.ts";
import { loadIfPresent } from "../operate.ts";
import { quoted } from "../views/next-command.ts";

interface Serving extends Result {
  sandbox: true;
  url: string;
  env: Record<string, string>;
}

function parsePort(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) > 65_535) throw new Error("takes a number from 0 to 65535");
  return Number(text);
}

let close: (() => Promise<void>) | undefined;

export const sandboxServe = defineCommand<FileFlags & { dir?: string; port?: number }, Serving>({
  name: "sandbox serve",
  summary: "keep the emulated APIs up for other clients",
  description:
    "Serves the emulated APIs on loopback until Ctrl-C, and prints the environment that points other clients at them, as export lines. Keelyard without --sandbox is such a client. What a fleet file declares as existing is put there first.",
  flags: [
    ...fileFlags,
    pathFlag("--dir <DIR>", "where the emulated world is kept (default: the one that --sandbox uses)"),
    { syntax: "--port <PORT>", about: "the port to listen on (default: any free one)", parse: parsePort },
  ],
  examples: [
    ["keelyard sandbox serve > sandbox.env", "serve in one terminal"],
    [". ./sandbox.env && tofu plan", "and point a client at it in another"],
  ],
  async run(flags) {
    const { serveSandbox } = await import("../../fleet/operations/serve.ts");
    const fleet = await loadIfPresent(flags).catch((thrown: unknown) => {
      // Without --env, a file with environments seeds nothing.
      if (diagnosticsOf(thrown)[0]?.code !== "environment-required") throw thrown;
      return undefined;
    });
    const served = await serveSandbox({ dir: flags.dir, port: flags.port, fleet });
    close = served.close;
    return { ok: true, diagnostics: [], sandbox: true, url: served.url, env: served.env };
  },
  show: ({ env }) => Object.entries(env).map(([name, value]) => `export ${name}=${quoted(value)}`),
  async linger({ url }, terminal) {
    terminal.tell(wrap(`The sandbox is at ${url}. Press Ctrl-C to stop it.`, terminal.err));
    if (!terminal.signal.aborted) await once(terminal.signal, "abort");
    await close?.();
  },
});

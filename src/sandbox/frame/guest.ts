import { once } from "node:events";
import { readFileSync, renameSync, writeFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { z } from "zod";
import type { Fault } from "./faults.ts";
import { hasErrno, SandboxError } from "./sandbox-error.ts";
import { urlOf } from "./server.ts";

const hostSchema = z.object({ id: z.string(), pid: z.int().positive(), port: z.int().min(1).max(65535) });

/** The process that serves a directory, or last did. */
export type Host = z.output<typeof hostSchema>;

export function readHost(dir: string): Host | undefined {
  try {
    return hostSchema.safeParse(JSON.parse(readFileSync(join(dir, "server.json"), "utf8"))).data;
  } catch (thrown) {
    if (thrown instanceof SyntaxError || hasErrno(thrown, "ENOENT")) return undefined;
    throw thrown;
  }
}

export function writeHost(dir: string, host: Host): void {
  const file = join(dir, "server.json");
  writeFileSync(`${file}.new`, `${JSON.stringify({ version: 1, ...host })}\n`);
  renameSync(`${file}.new`, file);
}

/** Joins a live host. The result closes when the host goes; destroy it to leave. */
export async function connectToHost(host: Host, faults: Fault[]): Promise<IncomingMessage | undefined> {
  if (!isAlive(host.pid)) return undefined;
  const asking = request(`${urlOf(host.port)}/sandbox/guests/${host.id}`, { method: "POST", agent: false });
  asking.on("error", () => asking.destroy()).end(JSON.stringify(faults));
  try {
    const [response] = (await once(asking, "response", { signal: AbortSignal.timeout(60_000) })) as [IncomingMessage];
    response.on("error", () => response.destroy()).resume();
    if (response.statusCode === 200) return response;
  } catch (thrown) {
    if (hasErrno(thrown, "ABORT_ERR")) {
      asking.destroy();
      const message = `process ${host.pid} holds this sandbox and does not answer`;
      throw new SandboxError("sandbox-unavailable", message, "resume or end that process, then try again");
    }
  }
  asking.destroy();
  return undefined;
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (thrown) {
    return hasErrno(thrown, "EPERM");
  }
}

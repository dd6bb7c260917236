import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { type IncomingMessage, request } from "node:http";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import { z } from "zod";
import type { Emulator, Settings } from "./emulator.ts";
import { ArmedFault, type Fault } from "./faults.ts";
import { hasErrno, SandboxError } from "./sandbox-error.ts";
import { type Listening, listen, urlOf } from "./server.ts";
import { Simulation } from "./simulation.ts";
import { World } from "./world.ts";

interface ServerOptions {
  dir: string;
  readOnly: boolean;
  port: number | undefined;
  emulators: Emulator[];
  settings: Settings;
  faults: Fault[];
}

/** Joins the process that serves the directory, or becomes it. A guest whose host goes takes over on the same port. */
export async function joinOrServe(options: ServerOptions): Promise<Listening> {
  if (options.readOnly) return (await joinServer(options)) ?? startServer(options);
  mkdirSync(options.dir, { recursive: true, mode: 0o700 });
  const retries = { retries: 600, factor: 1, minTimeout: 150 };
  const lockfilePath = join(options.dir, "opening.lock");
  const release = await lock(options.dir, { lockfilePath, retries, onCompromised: () => undefined });
  try {
    return (await joinServer(options)) ?? (await startServer(options));
  } finally {
    await release();
  }
}

async function joinServer(options: ServerOptions): Promise<Listening | undefined> {
  const host = readHost(options.dir);
  const connection = host && (await connectToHost(host, options.faults));
  if (!connection) return undefined;
  let successor: Promise<Listening | undefined> | undefined;
  const takeOver = (): void => {
    // If this fails, the clients' next calls are refused, and they report it.
    successor = joinOrServe({ ...options, port: host.port }).catch(() => undefined);
  };
  connection.once("close", takeOver);
  return {
    port: host.port,
    async close(): Promise<void> {
      connection.off("close", takeOver).destroy();
      await (await successor)?.close();
    },
  };
}

async function startServer({ dir, readOnly, port, emulators, settings, faults }: ServerOptions): Promise<Listening> {
  const world = new World(join(dir, "world.jsonl"), readOnly);
  const simulation = new Simulation(world, emulators, { ...settings });
  simulation.faults = faults.map((fault) => new ArmedFault(fault));
  const id = randomUUID();
  // A snapshot forgets writes, so it must not take the port that the children of a killed run still call.
  const lastPort = readOnly ? undefined : readHost(dir)?.port;
  const server = await listen(simulation, { id, port, lastPort }).catch((thrown: unknown) => {
    world.close();
    throw thrown;
  });
  const close = async (): Promise<void> => {
    await server.close();
    world.close();
  };
  try {
    if (!readOnly) writeHost(dir, { id, pid: process.pid, port: server.port });
  } catch (thrown) {
    await close();
    throw thrown;
  }
  return { port: server.port, close };
}

const hostSchema = z.object({ id: z.string(), pid: z.int().positive(), port: z.int().min(1).max(65535) });

/** The process that serves a directory, or last did. */
type Host = z.output<typeof hostSchema>;

function readHost(dir: string): Host | undefined {
  try {
    return hostSchema.safeParse(JSON.parse(readFileSync(join(dir, "server.json"), "utf8"))).data;
  } catch (thrown) {
    if (thrown instanceof SyntaxError || hasErrno(thrown, "ENOENT")) return undefined;
    throw thrown;
  }
}

function writeHost(dir: string, host: Host): void {
  const file = join(dir, "server.json");
  writeFileSync(`${file}.new`, `${JSON.stringify({ version: 1, ...host })}\n`);
  renameSync(`${file}.new`, file);
}

/** Joins a live host. The result closes when the host goes; destroy it to leave. */
async function connectToHost(host: Host, faults: Fault[]): Promise<IncomingMessage | undefined> {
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

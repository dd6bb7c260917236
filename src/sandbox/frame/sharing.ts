import { randomUUID } from "node:crypto";
import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { lock } from "proper-lockfile";
import type { Emulator, Settings } from "./emulator.ts";
import { ArmedFault, type Fault } from "./faults.ts";
import { connectToHost, readHost, writeHost } from "./guest.ts";
import { listen } from "./server.ts";
import { Simulation } from "./simulation.ts";
import { World } from "./world.ts";

export interface ServerOptions {
  dir: string;
  readOnly: boolean;
  port: number | undefined;
  emulators: Emulator[];
  settings: Settings;
  faults: Fault[];
}

export interface SharedServer {
  port: number;
  close(): Promise<void>;
}

/** Joins the process that serves the directory, or becomes it. A guest whose host goes takes over on the same port. */
export async function joinOrServe(options: ServerOptions): Promise<SharedServer> {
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

async function joinServer(options: ServerOptions): Promise<SharedServer | undefined> {
  const host = readHost(options.dir);
  const connection = host && (await connectToHost(host, options.faults));
  if (!connection) return undefined;
  let successor: Promise<SharedServer | undefined> | undefined;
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

async function startServer({ dir, readOnly, port, emulators, settings, faults }: ServerOptions): Promise<SharedServer> {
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
  if (readOnly) return { port: server.port, close };
  try {
    writeHost(dir, { id, pid: process.pid, port: server.port });
  } catch (thrown) {
    await close();
    throw thrown;
  }
  return { port: server.port, close };
}

import { once } from "node:events";
import { type IncomingMessage, request } from "node:http";
import { text } from "node:stream/consumers";
import type { Emulator } from "./frame/emulator.ts";
import { parseFaults } from "./frame/faults.ts";
import { SandboxError } from "./frame/sandbox-error.ts";
import { urlOf } from "./frame/server.ts";
import { joinOrServe } from "./frame/sharing.ts";
import { gcpEmulator } from "./gcp/emulator.ts";
import type { GcpSeed } from "./gcp/seed-schema.ts";
import { type OpenshiftSeed, openshiftAdditions, openshiftEmulator } from "./openshift/emulator.ts";
import { proxmoxEmulator } from "./proxmox/emulator.ts";
import type { ProxmoxSeed } from "./proxmox/seed.ts";

/** What a fleet file expects to exist already. Each part is added only if it is absent. */
export interface SandboxSeed {
  gcp?: GcpSeed;
  proxmox?: ProxmoxSeed;
  openshift?: OpenshiftSeed;
}

/** GCP comes last, because Cloud Storage answers for any `/BUCKET/OBJECT`. */
const emulators: Emulator[] = [proxmoxEmulator, openshiftEmulator, gcpEmulator(openshiftAdditions)];

export interface SandboxOptions {
  /** Where the world is kept. If a live process serves it, that one is joined, and its settings hold. */
  dir: string;
  /** Serves a snapshot from memory, and writes nothing. Default: false. */
  readOnly?: boolean;
  seed?: SandboxSeed;
  /** How long a cluster or a VM takes to create. Default: `KEELYARD_SANDBOX_LATENCY`, else 2. */
  latencySeconds?: number;
  /** Default: any free port. */
  port?: number;
  /** Lets a project exist as soon as a call names it, for clients that seed nothing. Default: false. */
  unknownProjectsExist?: boolean;
  /** Where `KEELYARD_SANDBOX_LATENCY` and `KEELYARD_SANDBOX_FAULTS` are read. Default: `process.env`. */
  env?: Record<string, string | undefined>;
}

export interface Sandbox {
  url: string;
  /** Points a client at the sandbox, and at nothing else. */
  env: Record<string, string>;
  close(): Promise<void>;
}

/** Starts the emulated APIs on loopback. Throws a `SandboxError` for what the user can fix. */
export async function openSandbox(options: SandboxOptions): Promise<Sandbox> {
  const { dir, readOnly = false, port, unknownProjectsExist = false, env = process.env } = options;
  const latencySeconds = options.latencySeconds ?? parseLatency(env.KEELYARD_SANDBOX_LATENCY);
  const faults = parseFaults(env.KEELYARD_SANDBOX_FAULTS ?? "");
  const settings = { latencySeconds, unknownProjectsExist, recordBodies: false };
  const server = await joinOrServe({ dir, readOnly, port, emulators, settings, faults });
  const url = urlOf(server.port);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => {
    closing ??= server.close();
    return closing;
  };
  try {
    if (options.seed) await sendSeed(url, options.seed);
  } catch (thrown) {
    await close();
    throw thrown;
  }
  return { url, env: clientEnv(url, latencySeconds), close };
}

function parseLatency(setting: string | undefined): number {
  if (!setting?.trim()) return 2;
  const seconds = Number(setting.trim().replace(/(?<=\d)s$/, ""));
  if (Number.isFinite(seconds) && seconds >= 0) return seconds;
  const message = `KEELYARD_SANDBOX_LATENCY is "${setting}", which is not a number of seconds`;
  throw new SandboxError("sandbox-bad-setting", message, "use a number such as 0, 0.5 or 60");
}

async function sendSeed(url: string, seed: SandboxSeed): Promise<void> {
  const asking = request(`${url}/sandbox/seed`, { method: "POST", agent: false }).end(JSON.stringify(seed));
  const [response] = (await once(asking, "response")) as [IncomingMessage];
  const reply = JSON.parse(await text(response)) as { error?: { message: string } };
  if (!reply.error) return;
  const message = `the sandbox cannot hold what the fleet takes for granted: ${reply.error.message}`;
  throw new SandboxError("sandbox-bad-setting", message, "check what the file declares as existing");
}

function clientEnv(url: string, latencySeconds: number): Record<string, string> {
  const loopback = "127.0.0.1,localhost,::1";
  return {
    ...Object.fromEntries(emulators.flatMap((emulator) => Object.entries(emulator.env?.(url) ?? {}))),
    HTTPS_PROXY: url,
    https_proxy: url,
    NO_PROXY: loopback,
    no_proxy: loopback,
    KEELYARD_POLL_INTERVAL: latencySeconds < 20 ? "250ms" : "1s",
  };
}

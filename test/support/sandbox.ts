import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { z } from "zod";
import type { Settings } from "../../src/sandbox/frame/emulator.ts";
import type { Fault } from "../../src/sandbox/frame/faults.ts";
import type { LoggedCall } from "../../src/sandbox/frame/simulation.ts";
import type { Availability } from "../../src/sandbox/gcp/gke/kubernetes/controls.ts";
import type { workloadSchema } from "../../src/sandbox/gcp/gke/kubernetes/objects.ts";
import { openSandbox, type SandboxOptions, type SandboxSeed } from "../../src/sandbox/sandbox.ts";

// biome-ignore lint/suspicious/noExplicitAny: tests reach freely into replies
export type Json = any;

/** The control API of a running sandbox. docs/sandbox.md describes each call. */
export function sandboxClient(url: string) {
  /** Calls an emulated API as a client would, such as `api("GET", "/compute/v1/projects/p/global/networks")`. */
  async function api(method: string, path: string, body?: unknown): Promise<{ status: number; body: Json }> {
    const headers = { authorization: "Bearer test", "content-type": "application/json" };
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    const isJson = response.headers.get("content-type")?.includes("json") && text !== "";
    return { status: response.status, body: isJson ? JSON.parse(text) : text };
  }

  async function control(method: string, path: string, body?: unknown): Promise<Json> {
    const reply = await api(method, `/sandbox/${path}`, body);
    if (reply.status !== 200) throw new Error(`${method} /sandbox/${path}: ${reply.body.error.message}`);
    return reply.body;
  }

  const calls = (): Promise<LoggedCall[]> => control("GET", "calls");

  return {
    api,
    control,
    calls,
    seed: (seed: SandboxSeed) => control("POST", "seed", seed),
    /** Every table's rows, by key. */
    world: (): Promise<Record<string, Record<string, Json>>> => control("GET", "world"),
    /** The sorted paths of the GCP resources and grants that exist, projects left out. */
    resources: (): Promise<string[]> => control("GET", "gcp/resources"),
    writes: async () => (await calls()).filter((call) => call.write),
    clearCalls: () => control("DELETE", "calls"),
    configure: (settings: Partial<Settings>) => control("PATCH", "settings", settings),
    inject: (...faults: Fault[]) => control("POST", "faults", faults),
    clearFaults: () => control("DELETE", "faults"),
    /** Waits until a call hangs. Gives `undefined` if `signal` aborts first. */
    async hung(signal?: AbortSignal): Promise<LoggedCall | undefined> {
      while (!signal?.aborted) {
        const [call] = await control("GET", "calls?hung");
        if (call) return call;
        await sleep(100);
      }
      return undefined;
    },
    /** The most clusters that were being created at one time. */
    peakCreating: async (): Promise<number> => (await control("GET", "gcp/statistics")).peakCreating,
    /** `cluster` is a name, or a full path where names repeat. With `nodesOnly`, GKE itself reports no fault. */
    setHealthy: (cluster: string, healthy: boolean, nodesOnly = false) =>
      control("POST", "gcp/cluster-health", { cluster, healthy, nodesOnly }),
    /** Runs a Deployment in a cluster, with a disruption budget if `minAvailable` is given. */
    addWorkload: (cluster: string, workload: z.input<typeof workloadSchema>) =>
      control("POST", "gcp/workloads", { cluster, ...workload }),
    /** Resizes a pool as the autoscaler would: one size for all its zones, or sizes by zone. */
    setPoolSize: (cluster: string, pool: string, nodesPerZone: number | Record<string, number>) =>
      control("POST", "gcp/pool-size", { cluster, pool, nodesPerZone }),
    /** Starts counting each cluster's fewest ready nodes and running pods again, from what it has now. */
    resetAvailability: () => control("DELETE", "gcp/availability"),
    async availability(cluster: string): Promise<Availability> {
      const all: Record<string, Availability> = await control("GET", "gcp/availability");
      const found = Object.entries(all).find(([path]) => path === cluster || path.endsWith(`/${cluster}`));
      if (!found) throw new Error(`the sandbox has no cluster ${cluster}`);
      return found[1];
    },
    /** Has a cluster, now or once created, report a real API server: `HOST:PORT`, and its CA as PEM. */
    backCluster: (cluster: string, endpoint: string, caCertificate: string) =>
      control("POST", "gcp/cluster-backing", { cluster, endpoint, caCertificate }),
    /** Such as `{ CPUS: 24 }`. */
    setQuotas: (project: string, region: string, limits: Record<string, number>) =>
      control("POST", "gcp/quotas", { project, region, limits }),
    /** Grows every pool to its maximum, and with `upgrading` surges them all. Gives the pools that lacked addresses. */
    fullSize: (upgrading = false): Promise<{ pool: string; message: string }[]> =>
      control("POST", "gcp/full-size", { upgrading }),
    /** Plants what Kubernetes makes for a cluster and leaves behind. Gives their paths. */
    plantLeftovers: (cluster: string, kinds?: string[]): Promise<string[]> =>
      control("POST", "gcp/leftovers", { cluster, kinds }),
  };
}

/** A sandbox in this process, with its client. Without `dir` it lives in a temporary folder that `close` removes. */
export async function startSandbox(options: Partial<SandboxOptions> = {}) {
  const dir = options.dir ?? mkdtempSync(join(tmpdir(), "keelyard-sandbox-"));
  const sandbox = await openSandbox({ latencySeconds: 0, env: {}, ...options, dir });
  return {
    ...sandbox,
    ...sandboxClient(sandbox.url),
    dir,
    async close() {
      await sandbox.close();
      if (!options.dir) rmSync(dir, { recursive: true, force: true });
    },
  };
}

export type TestSandbox = Awaited<ReturnType<typeof startSandbox>>;

import { z } from "zod";
import { type Call, control, type Route, type Scene } from "../../frame/emulator.ts";
import type { World } from "../../frame/world.ts";
import { googleError } from "../api.ts";
import { clusters } from "./model.ts";

/** Kept in memory: a refusal must not undo it, and a read must not write to disk. */
interface Traffic {
  /** Requests per minute and project. */
  limits: { write: number; read: number };
  windows: Map<string, { start: number; count: number }>;
  statistics: { peakCreating: number; peakWritesPerMinute: number; throttled: number };
}

const traffics = new WeakMap<World, Traffic>();

function trafficOf({ world }: Scene): Traffic {
  const statistics = { peakCreating: 0, peakWritesPerMinute: 0, throttled: 0 };
  const traffic = traffics.get(world) ?? { limits: { write: 600, read: 600_000 }, windows: new Map(), statistics };
  traffics.set(world, traffic);
  return traffic;
}

/** Counts a call against GKE's request quotas, which refill once a minute. */
export function admitRequest(call: Call): void {
  const { limits, windows, statistics } = trafficOf(call);
  const kind = call.method === "GET" ? "read" : "write";
  const key = `${call.param("project")}/${kind}`;
  const last = windows.get(key);
  const window = last && call.now < last.start + 60_000 ? last : { start: call.now, count: 0 };
  windows.set(key, window);
  if (window.count >= limits[kind]) {
    statistics.throttled += 1;
    const metric = `${kind === "read" ? "Read" : "Write"} requests`;
    const consumer = `of service 'container.googleapis.com' for consumer 'project:${call.param("project")}'`;
    throw googleError(429, `Quota exceeded for quota metric '${metric}' and limit '${metric} per minute' ${consumer}.`);
  }
  window.count += 1;
  if (kind === "write") statistics.peakWritesPerMinute = Math.max(statistics.peakWritesPerMinute, window.count);
}

export function noteCreation(scene: Scene): void {
  const { statistics } = trafficOf(scene);
  const creating = clusters(scene).filter(({ cluster }) => cluster.status === "PROVISIONING");
  statistics.peakCreating = Math.max(statistics.peakCreating, creating.length);
}

const limitsSchema = z.strictObject({ write: z.int().min(0), read: z.int().min(0) }).partial();

export const trafficControls: Route[] = [
  control("GET", "gcp/statistics", (call) => trafficOf(call).statistics),
  control("POST", "gcp/request-quotas", (call, body) =>
    Object.assign(trafficOf(call).limits, limitsSchema.parse(body)),
  ),
];

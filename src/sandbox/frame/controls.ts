import { z } from "zod";
import type { Call, Emulator, Route, Settings } from "./emulator.ts";
import { finishEvents } from "./events.ts";
import { ArmedFault, faultSchema } from "./faults.ts";

/** The parts of the simulation that its controls read and change. */
interface Controlled {
  readonly emulators: Emulator[];
  readonly settings: Settings;
  faults: ArmedFault[];
  log: { status: number }[];
}

/** A route of the control API, at `/sandbox/PATH`. */
export function control(method: Route["method"], path: string, handle: (call: Call, body: unknown) => unknown): Route {
  return {
    id: `sandbox.${path}`,
    method,
    path: `/sandbox/${path}`,
    handle: (call) => handle(call, JSON.parse(call.body.toString() || "{}")),
  };
}

const settingsSchema = z
  .strictObject({ latencySeconds: z.number().min(0), unknownProjectsExist: z.boolean(), recordBodies: z.boolean() })
  .partial();

export function controlRoutes(simulation: Controlled): Route[] {
  return [
    control("POST", "seed", (call, body) => {
      const seed = z.record(z.string(), z.unknown()).parse(body);
      z.array(z.enum(simulation.emulators.map(({ name }) => name))).parse(Object.keys(seed));
      for (const emulator of simulation.emulators) {
        if (seed[emulator.name] !== undefined) emulator.seed?.(call, seed[emulator.name]);
      }
    }),
    control("GET", "world", ({ world }) => {
      const tables: Record<string, Record<string, unknown>> = {};
      for (const [table, key, value] of world.entries()) {
        tables[table] ??= {};
        tables[table][key] = value;
      }
      return tables;
    }),
    control("GET", "calls", ({ query }) => simulation.log.filter(({ status }) => !query.has("hung") || status === 0)),
    control("DELETE", "calls", () => {
      simulation.log = [];
    }),
    control("GET", "faults", () => simulation.faults),
    control("POST", "faults", (_, body) => {
      const faults = z.array(faultSchema).parse(body);
      simulation.faults.push(...faults.map((fault) => new ArmedFault(fault)));
    }),
    control("DELETE", "faults", () => {
      simulation.faults = [];
    }),
    control("POST", "finish", finishEvents),
    control("PATCH", "settings", (_, body) => Object.assign(simulation.settings, settingsSchema.parse(body))),
  ];
}

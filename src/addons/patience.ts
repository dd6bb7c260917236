import { setTimeout as sleep } from "node:timers/promises";
import { error } from "../diagnostics/diagnostic.ts";
import { KeelyardError } from "../diagnostics/failure.ts";
import type { ClusterConnection } from "./cluster-connection.ts";

/** Repeats `attempt`, which gives what it is still waiting for, until it gives undefined. */
export type WaitFor = (attempt: () => Promise<string | undefined>) => Promise<void>;

/** All the waits of one add-on share its timeout. */
export function patienceOf({ run, cluster }: ClusterConnection, addon: string, timeout: number): WaitFor {
  const deadline = Date.now() + timeout;
  return async (attempt): Promise<void> => {
    for (let round = 0; ; round++) {
      const awaited = await attempt();
      if (awaited === undefined) return;
      if (Date.now() >= deadline) {
        const message = `${addon} waited ${timeout / 1000}s in vain for ${awaited}`;
        const hint = "put what it waits for in its `needs`, or raise its `timeout`, then run again";
        throw new KeelyardError(error("addon-timeout", message, { hint }));
      }
      if (round === 2) run.emit({ kind: "note", cluster, message: `${addon} is waiting for ${awaited}` });
      await sleep(Math.min(200 * 2 ** round, 3000), undefined, { signal: run.signal });
    }
  };
}

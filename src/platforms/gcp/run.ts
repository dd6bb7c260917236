import type { LimitFunction } from "p-limit";
import pLimit from "p-limit";
import type { Run } from "../../engine/run.ts";
import { oncePerRun } from "../../engine/run.ts";
import type { GcpClient } from "./api/client.ts";
import { createClient } from "./api/client.ts";
import { settingsOf, tokenSource } from "./api/credentials.ts";

/** A run, with what all of its calls to Google share. */
export interface GcpRun extends Run {
  client: GcpClient;
  /** The provider guards a policy's read-modify-write only within one process, and gives up after five conflicts. */
  iamWriter: LimitFunction;
}

export const gcpRunOf: (run: Run) => GcpRun = oncePerRun((run) => {
  const client = createClient(run.env, tokenSource(run, settingsOf(run).impersonate), run.signal);
  return Object.assign(Object.create(run), { client, iamWriter: pLimit(1) });
});

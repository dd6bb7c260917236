import { poll } from "../../../base/poll.ts";
import { retry } from "../../../base/retry.ts";
import { keelyardError } from "../../../diagnostics/failure.ts";
import { GcpError } from "../api/client.ts";
import { settingsOf } from "../api/credentials.ts";
import { awaitMinutes, awaitOperations, stillRunning } from "../api/operations.ts";
import type { GcpRun } from "../run.ts";

/** A cluster, or one of its pools. */
export interface Subject {
  location: string;
  cluster: string;
  pool?: string;
}

interface Operation {
  name: string;
  status: string;
  statusMessage?: string;
  error?: { message?: string };
}

function locationPath(run: GcpRun, { location }: Subject): string {
  return `projects/${settingsOf(run).project}/locations/${location}`;
}

export function subjectPath(run: GcpRun, subject: Subject): string {
  const { cluster, pool } = subject;
  return `${locationPath(run, subject)}/clusters/${cluster}${pool ? `/nodePools/${pool}` : ""}`;
}

/** GKE's three ways to say that another operation is in the way. It starts some by itself, at any time. */
function isBusy(thrown: unknown): boolean {
  return (
    thrown instanceof GcpError && /incompatible operation|try again once it|Too many operations/.test(thrown.message)
  );
}

/** Starts an operation with `start`, which gives undefined if none is needed, and waits for its outcome. */
export async function operate(
  run: GcpRun,
  verb: string,
  subject: Subject,
  start: () => Promise<Operation | undefined>,
): Promise<void> {
  const { client, signal } = run;
  async function startOrWait(): Promise<Operation | undefined> {
    try {
      return await start();
    } catch (thrown) {
      if (isBusy(thrown)) await awaitOperations(run, [subjectPath(run, subject)]);
      throw thrown;
    }
  }
  const started = await retry(startOrWait, { signal, attempts: 8, pauseMs: client.pollMs / 2, isTransient: isBusy });
  if (!started) return;

  const name = [subject.cluster, subject.pool].filter(Boolean).join("/");
  const path = `${locationPath(run, subject)}/operations/${started.name}`;
  const isDone = ({ status }: Operation): boolean => status === "DONE";
  const polling = { signal, timeoutMs: awaitMinutes * 60_000, intervalMs: client.pollMs };
  const ended = await poll(() => client.call<Operation>("GET", "container", path), isDone, polling);
  if (!isDone(ended)) throw stillRunning(`an operation on ${name}`, awaitMinutes);
  const reason = ended.error?.message ?? ended.statusMessage;
  if (!reason) return;
  const hint = "fix the cause, then run the same command again";
  throw keelyardError("gcp-refused", `GKE could not ${verb} ${name}: ${reason}`, { hint });
}

/** Asks GKE itself to update a cluster, or one of its pools. */
export async function sendUpdate(run: GcpRun, subject: Subject, request: object): Promise<void> {
  const path = subjectPath(run, subject);
  await awaitOperations(run, [path]);
  await operate(run, "update", subject, () => run.client.call("PUT", "container", path, request));
}

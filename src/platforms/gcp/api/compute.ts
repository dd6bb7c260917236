import { poll } from "../../../base/poll.ts";
import { error } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../diagnostics/failure.ts";
import type { GcpRun } from "../run.ts";
import { GcpError, type Service } from "./client.ts";
import { stillRunning } from "./operations.ts";

interface Operation {
  selfLink: string;
  status: string;
  httpErrorStatusCode?: number;
  error?: { errors: { message: string }[] };
}

const operationMinutes = 20;

/** The API path of the resource that a self link names. */
export const pathOf = (link: string): string => link.slice(link.indexOf("projects/"));

/** A call that gives undefined if the resource is already gone. */
export function unlessGone<Reply>(
  run: GcpRun,
  method: string,
  service: Service,
  path: string,
): Promise<Reply | undefined> {
  return run.client.call<Reply>(method, service, path).catch((thrown: unknown) => {
    if (thrown instanceof GcpError && thrown.status === 404) return undefined;
    throw thrown;
  });
}

async function operate(run: GcpRun, method: string, path: string): Promise<void> {
  const { client, signal } = run;
  const started = await unlessGone<Operation>(run, method, "compute", path);
  if (!started) return;
  const read = (): Promise<Operation> => client.call("GET", "compute", pathOf(started.selfLink));
  const isDone = ({ status }: Operation): boolean => status === "DONE";
  const polling = { signal, timeoutMs: operationMinutes * 60_000, intervalMs: client.pollMs };
  const operation = isDone(started) ? started : await poll(read, isDone, polling);
  if (!isDone(operation)) throw stillRunning(`${method} ${path}`, operationMinutes);
  if (!operation.error || operation.httpErrorStatusCode === 404) return;
  const notes = operation.error.errors.map(({ message }) => message);
  throw new KeelyardError(
    error("gcp-refused", `${method} ${path} failed`, { notes, hint: "fix the cause, then run again" }),
  );
}

/** Runs a Compute operation on each path. If one fails, it waits for the others before it throws. */
export async function operateAll(run: GcpRun, method: "POST" | "DELETE", paths: readonly string[]): Promise<void> {
  const calls = paths.map((path) => operate(run, method, path));
  await Promise.allSettled(calls);
  await Promise.all(calls);
}

import { setTimeout as sleep } from "node:timers/promises";
import { error } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../diagnostics/failure.ts";
import type { GcpRun } from "../run.ts";
import { GcpError, type Service } from "./client.ts";

interface Operation {
  selfLink: string;
  status: string;
  httpErrorStatusCode?: number;
  error?: { errors: { message: string }[] };
}

const longestOperationMs = 20 * 60_000;

/** The path in its API of what a link names. */
export const pathOf = (link: string): string => link.slice(link.indexOf("projects/"));

/** Undefined if the thing is gone already. */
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
  const [client, deadline] = [run.client, Date.now() + longestOperationMs];
  let operation = await unlessGone<Operation>(run, method, "compute", path);
  while (operation && operation.status !== "DONE" && Date.now() < deadline) {
    await sleep(client.pollMs, undefined, { signal: run.signal });
    operation = await client.call<Operation>("GET", "compute", pathOf(operation.selfLink));
  }
  if (!operation || operation.httpErrorStatusCode === 404 || (operation.status === "DONE" && !operation.error)) return;
  const notes = operation.error?.errors.map(({ message }) => message) ?? ["it is still running"];
  throw new KeelyardError(
    error("gcp-refused", `${method} ${path} failed`, { notes, hint: "mend the cause, then run again" }),
  );
}

/** Runs a Compute operation on each path. All have ended before the first that failed is thrown. */
export async function operateAll(run: GcpRun, method: "POST" | "DELETE", paths: readonly string[]): Promise<void> {
  const calls = paths.map((path) => operate(run, method, path));
  await Promise.allSettled(calls);
  await Promise.all(calls);
}

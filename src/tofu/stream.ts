import { parseJson } from "../base/json.ts";
import { addressesIn } from "./resource.ts";

/** One line of OpenTofu's machine-readable output: https://opentofu.org/docs/internals/machine-readable-ui/ */
export interface StreamMessage {
  type: string;
  hook?: { resource: { addr: string }; action: string };
  change?: { resource: { addr: string }; action: string };
  diagnostic?: TofuProblem;
}

export interface TofuProblem {
  severity: "error" | "warning";
  summary: string;
  detail?: string;
  address?: string;
  snippet?: { context?: string | null };
}

/** A full disk or a kill can cut the last line short. */
export function parseMessage(line: string): StreamMessage | undefined {
  return line.startsWith("{") ? (parseJson(line) as StreamMessage | undefined) : undefined;
}

/** The resource that a problem is about. An error in the configuration names it only in its snippet. */
export function subjectOf(problem: TofuProblem): string | undefined {
  return problem.address ?? addressesIn(problem.snippet?.context ?? "")[0];
}

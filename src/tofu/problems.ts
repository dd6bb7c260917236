import { type Diagnostic, error } from "../diagnostics/diagnostic.ts";
import { stateLost } from "../engine/state-lost.ts";
import type { Found } from "./inventory.ts";
import type { Entry } from "./ledger.ts";
import type { Provider } from "./provider.ts";
import { subjectOf, type TofuProblem } from "./stream.ts";

const configurationFaults =
  /^(Extraneous JSON|Unsupported|Incorrect|Invalid|Missing required|Insufficient|Too many|Conflicting|expected )/;

function hintFor(text: string, entry: Entry | undefined, provider: Provider): string {
  if (/quota/i.test(text)) return "ask for more quota, or shrink the pools; then run the same command again";
  if (/no space left on device/i.test(text)) return "free some disk space, then run the same command again";
  if (entry && configurationFaults.test(text))
    return `check \`overrides\` against the provider's page on ${entry.type}`;
  return provider.hints.afterFailure(text) ?? "fix the cause, then run the same command again: it carries on from here";
}

/** OpenTofu's error, in the fleet file's terms. */
export function describeProblem(
  problem: TofuProblem,
  entries: ReadonlyMap<string, Entry>,
  provider: Provider,
): Diagnostic {
  const entry = entries.get(subjectOf(problem) ?? "");
  const [summary = "", ...rest] = `${problem.summary}\n${problem.detail ?? ""}`
    .replace(/\nDetails:\n\[[\s\S]*?\n\]\n?/g, "")
    .split("\n")
    .filter((line) => line.trim() !== "");
  return error("provider-failed", entry ? `${provider.kindOf(entry)} ${entry.name}: ${summary}` : summary, {
    cluster: entry?.cluster,
    at: entry?.at,
    notes: rest.length > 0 ? rest.slice(0, 8) : undefined,
    hint: hintFor([summary, ...rest].join("\n"), entry, provider),
  });
}

/** The provider often says only that a resource ended in an error state. This adds the service's own reason. */
export async function withServiceReason(
  problem: TofuProblem,
  entries: ReadonlyMap<string, Entry>,
  provider: Provider,
): Promise<TofuProblem> {
  const entry = entries.get(problem.address ?? "");
  // The failure itself is the thing to report, also where the service can't be asked about it.
  const reason = entry && (await provider.inventory.find(entry).catch(() => undefined))?.problem;
  if (!reason || `${problem.summary} ${problem.detail}`.includes(reason)) return problem;
  return { ...problem, detail: `${reason}\n${problem.detail ?? ""}` };
}

export function nameTaken(entry: Entry, found: Found, provider: Pick<Provider, "kindOf" | "hints">): Diagnostic {
  const place = { cluster: entry.cluster, at: entry.at };
  const thing = `${provider.kindOf(entry)} ${entry.name}`;
  if (found.owner === "ours" || found.owner === "namesake") return stateLost(thing, place);
  return error("name-taken", `${thing} exists already, and is not this fleet's`, {
    ...place,
    notes: found.markedBy ? [`it belongs to ${found.markedBy}`] : undefined,
    hint: provider.hints.nameTaken(entry, found),
  });
}

export function markLost(entry: Entry, { markedBy }: Found, provider: Provider): Diagnostic {
  const thing = `${provider.kindOf(entry)} ${entry.name}`;
  return error("mark-lost", `${thing} no longer bears this fleet's mark, so it is left alone`, {
    cluster: entry.cluster,
    at: entry.at,
    notes: [
      markedBy ? `it belongs to ${markedBy}` : "its mark was taken off, or it was deleted and made again by hand",
    ],
    hint: provider.hints.markLost(entry),
  });
}

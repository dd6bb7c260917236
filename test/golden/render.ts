import { isDeepStrictEqual } from "node:util";
import type { LoggedCall } from "../../src/sandbox/frame/simulation.ts";
import type { Json } from "../support/sandbox.ts";
import type { TofuRun } from "./tofu-spy.ts";

const isObject = (value: Json) => typeof value === "object" && value !== null;

/** JSON with sorted keys. What fits on a line stays on one. */
function renderJson(value: Json, indent = ""): string {
  if (!isObject(value)) return JSON.stringify(value);
  const inner = `${indent}  `;
  const [open, close] = Array.isArray(value) ? "[]" : "{}";
  const items = Array.isArray(value)
    ? value.map((item) => renderJson(item, inner))
    : Object.keys(value)
        .sort()
        .map((key) => `${JSON.stringify(key)}: ${renderJson(value[key], inner)}`);
  const line = `${open}${items.join(", ")}${close}`;
  if (line.length <= 150 && !line.includes("\n")) return line;
  return `${open}\n${items.map((item) => inner + item).join(",\n")}\n${indent}${close}`;
}

/** The JSON merge patch (RFC 7386) that turns `before` into `after`. */
function patchOf(before: Json, after: Json): Json {
  if (![before, after].every((value) => isObject(value) && !Array.isArray(value))) return after ?? null;
  const changed = Object.keys({ ...before, ...after }).filter((key) => !isDeepStrictEqual(before[key], after[key]));
  return Object.fromEntries(changed.map((key) => [key, patchOf(before[key], after[key])]));
}

function sorted(items: Json[]): Json[] {
  const byText = new Map(items.map((item) => [item, renderJson(item)] as const));
  return [...items].sort((a, b) => (String(byText.get(a)) < String(byText.get(b)) ? -1 : 1));
}

export function renderPlan(plan: Json): string {
  return `${renderJson({ ...plan, changes: sorted(plan.changes), skipped: sorted(plan.skipped) })}\n`;
}

/** By file name: each root's first configuration, and each later one that differs as a patch to the one before. */
export function renderConfigurations(runs: TofuRun[]): Record<string, string> {
  const files: Record<string, string> = {};
  const latest = new Map<string, { configuration: Json; count: number }>();
  for (const { root, configuration } of runs) {
    const before = latest.get(root);
    if (isDeepStrictEqual(before?.configuration, configuration)) continue;
    const count = (before?.count ?? 0) + 1;
    latest.set(root, { configuration, count });
    if (before) files[`${root}.${count}.patch.json`] = `${renderJson(patchOf(before.configuration, configuration))}\n`;
    else files[`${root}.tf.json`] = `${renderJson(configuration)}\n`;
  }
  return files;
}

function describeWrite({ id, target, status }: LoggedCall): { resource: string; verb: string } {
  const verb = id.slice(id.lastIndexOf(".") + 1) + (status >= 400 ? ` (${status})` : "");
  if (id.startsWith("openshift.installer.")) return { resource: "openshift-install", verb };
  // Enabling one API enables those that it needs, so timing decides which are asked for. The plan lists them all.
  if (id.startsWith("serviceusage.")) return { resource: target.replace(/\/services.*/, "/services"), verb: "enable" };
  const [, host, vm] = /^nodes\/([^/]+)\/(qemu\/.+)/.exec(target) ?? [];
  return vm ? { resource: vm, verb: `${verb} on ${host}` } : { resource: target, verb };
}

function renderStep(title: string, writes: LoggedCall[]): string {
  const verbs = new Map<string, string[]>();
  for (const { resource, verb } of writes.map(describeWrite)) {
    const earlier = verbs.get(resource) ?? [];
    // The provider batches grants and APIs by time, so their number of calls varies.
    if (!["setIamPolicy", "enable"].includes(verb) || earlier.at(-1) !== verb) verbs.set(resource, [...earlier, verb]);
  }
  const lines = [...verbs].map(([resource, calls]) => `  ${resource}: ${calls.join(", ")}\n`);
  return `${title}\n${lines.sort().join("")}`;
}

/**
 * The writes of an apply as steps, each of which ends before the next starts: a run of OpenTofu, or what Keelyard
 * calls itself between two. Within a step resources are written side by side, so they are sorted, each with its calls
 * in their order. The order between OpenTofu's resources follows from the configuration, which is pinned too.
 */
export function renderWrites(writes: LoggedCall[], applies: TofuRun[]): string {
  const steps = new Map<string, { title: string; writes: LoggedCall[] }>();
  for (const write of writes) {
    const started = applies.filter(({ start }) => start <= write.time);
    const last = started.at(-1);
    // Keelyard deletes a first pool as soon as OpenTofu has made its cluster, which may be in OpenTofu's last moment.
    const isBeside = write.target.endsWith("/nodePools/default-pool");
    const title = last && (write.time <= last.end || isBeside) ? `tofu apply of ${last.root}` : "keelyard";
    const key = `${started.length} ${title}`;
    steps.set(key, { title, writes: [...(steps.get(key)?.writes ?? []), write] });
  }
  return [...steps.values()].map((step) => renderStep(step.title, step.writes)).join("") || "none\n";
}

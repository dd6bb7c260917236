import { mkdirSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { portableAddonsOf } from "../../src/addons/builtin.ts";
import { planAddons } from "../../src/addons/plan.ts";
import { portableAddons } from "../../src/addons/schema.ts";
import type { Change } from "../../src/engine/change.ts";
import type { FleetEvent } from "../../src/engine/events.ts";
import { changesOf, type Work } from "../../src/engine/plan.ts";
import type { Run } from "../../src/engine/run.ts";
import type { ClusterAccess } from "../../src/kubernetes/access.ts";
import { tools } from "../support/programs.ts";

/** The `addons` key of each cluster. */
type Declared = Record<string, unknown>;

export const summary = (changes: Change[]) =>
  changes.map(({ action, name, drift }) => `${action} ${name}${drift ? " (drift)" : ""}`);

/** Plans and runs add-ons as the engine does, one fresh run per call, over a record that lasts. */
export function addonBench(access: (cluster: string) => ClusterAccess | undefined, { sandbox = false } = {}) {
  const dir = mkdtempSync(join(tmpdir(), "keelyard-addons-"));
  mkdirSync(join(dir, "scratch"));
  const bench = {
    dir,
    record: { units: {} as Record<string, unknown> },
    env: { PATH: process.env.PATH, HOME: dir } as Record<string, string | undefined>,
    events: [] as FleetEvent[],
    /** The `helm` processes that the last run started on a cluster. */
    pids: [] as number[],
    abort: new AbortController(),
    close: () => rmSync(dir, { recursive: true, force: true }),
    async plan(declared: Declared) {
      const { apply, ...findings } = await open(declared, goal(Object.keys(declared), []));
      return { ...findings, changes: changesOf(apply), apply };
    },
    async apply(declared: Declared) {
      const { changes, diagnostics, apply } = await bench.plan(declared);
      if (diagnostics.some(({ severity }) => severity === "error")) return { changes, diagnostics, outcomes: [] };
      const outcomes = await runAll(apply);
      return { changes, outcomes, diagnostics: [...diagnostics, ...outcomes.flatMap((each) => each.diagnostics)] };
    },
    async destroy(...clusters: string[]) {
      const { remove } = await open({}, goal([], clusters));
      return { changes: changesOf(remove), outcomes: await runAll(remove) };
    },
  };
  const runAll = async (works: Work[]) =>
    (await Promise.all(works.map((work) => work.run(work.changes, confirming(work.changes))))).flat();
  const goal = (present: string[], absent: string[]) => ({ present, absent, shared: "converge" as const, replace: [] });
  const confirming = (approved: Change[]) => (found: readonly Change[]) => {
    const key = ({ cluster, name, action }: Change) => `${cluster} ${action} ${name}`;
    const extra = found.map(key).find((each) => !approved.map(key).includes(each));
    if (extra) throw new Error(`not approved: ${extra}`);
  };

  function open(declared: Declared, wanted: ReturnType<typeof goal>) {
    Object.assign(bench, { events: [], pids: [], abort: new AbortController() });
    const run = {
      fleet: { dir },
      mark: { fleet: "test", environment: "default", id: "0123abcd" },
      get record() {
        return bench.record;
      },
      async updateRecord(change: (record: unknown) => void) {
        change(bench.record);
        bench.record = JSON.parse(JSON.stringify(bench.record));
      },
      scratchDir: join(dir, "scratch"),
      workDir: join(dir, "work"),
      sandbox,
      env: bench.env,
      tools,
      signal: bench.abort.signal,
      emit: (event: FleetEvent) => bench.events.push(event),
      secret: async ({ fromEnv }: { fromEnv: string }) => bench.env[fromEnv],
      conceal() {},
      cover: async (pid: number) => void bench.pids.push(pid),
    } as unknown as Run;
    const source = {
      id: "addons/test",
      addons: (cluster: string) => portableAddonsOf(portableAddons.parse(declared[cluster]), { loadBalancer: true }),
      access: async (cluster: string) => access(cluster),
    };
    return planAddons(run, source, wanted);
  }
  return bench;
}

import { expect, test } from "vitest";
import { clustersIn } from "../../src/engine/change.ts";
import { execute } from "../../src/engine/execute.ts";
import { arrangePasses } from "../../src/engine/passes.ts";
import { inSequence } from "../../src/engine/plan.ts";
import { assertOrderable } from "../../src/engine/scheduler.ts";

const broke = { severity: "error", code: "unexpected", message: "broke" };
const goalOf = (present, absent = []) => ({ present, absent, shared: "converge", replace: [] });

/** `failing` is a stage's title, which then throws, or `TITLE/NAME` for one of its changes. */
function bench({ failing = "", sandbox = false } = {}) {
  const log = [];
  const events = [];
  const reported = [];
  const states = {};
  const record = { serial: 0, document: {}, clusters: {} };

  function work(title, names, more = {}) {
    const changeOf = (name) => ({ unit: "u", cluster: name === "shared" ? undefined : name, type: title, name });
    async function run(due) {
      log.push(`${title}: ${due.map(({ name }) => name).join(" ")}`);
      if (failing === title) throw new Error("broke");
      return due.map(({ cluster, name }) => {
        const ok = failing !== `${title}/${name}`;
        return { cluster, ok, diagnostics: ok ? [] : [broke] };
      });
    }
    return { title, unit: "u", changes: names.map((name) => ({ ...changeOf(name), action: "create" })), run, ...more };
  }

  async function carryOut(stages, { absent = [], waves = undefined, unhealthy = [] } = {}) {
    const present = clustersIn(stages.flatMap(({ changes }) => changes)).filter((name) => !absent.includes(name));
    for (const name of absent) record.clusters[name] = { wasReady: true };
    const run = {
      fleet: { document: {}, clusters: new Map(present.map((name) => [name, { platform: "test", protect: false }])) },
      sandbox,
      signal: new AbortController().signal,
      emit: (event) => events.push(event),
      updateRecord: async (change) => change(record),
    };
    const { ok } = await execute(
      run,
      { stages, diagnostics: [], goal: goalOf(present, absent), waves },
      {
        gate: async (earlier) => (earlier.some((name) => unhealthy.includes(name)) ? [broke] : []),
        report: (diagnostics) => reported.push(...diagnostics.map(({ message }) => message)),
        onState: (cluster, state) => Object.assign(states, { [cluster]: state }),
      },
    );
    return ok;
  }

  const stack = () => inSequence([work("base", ["a", "b"], { makesReady: true }), work("addons", ["a", "b"])]);
  const ready = () => Object.keys(record.clusters).filter((name) => record.clusters[name].wasReady);
  return { log, events, reported, states, work, stack, ready, carryOut };
}

test("one cluster's failure stops only what needs that cluster", async () => {
  const { log, states, stack, ready, carryOut } = bench({ failing: "base/a" });
  expect(await carryOut(stack())).toBe(false);
  expect(log).toEqual(["base: a b", "addons: b"]);
  expect([states, ready()]).toEqual([{ a: "failed", b: "done" }, ["b"]]);
});

test("a cluster whose add-ons fail counts as having been ready", async () => {
  const { stack, ready, carryOut } = bench({ failing: "addons/a" });
  await carryOut(stack());
  expect(ready()).toEqual(["a", "b"]);
});

test("what a stage throws is reported once, and holds up all that follows", async () => {
  const { log, reported, stack, ready, carryOut } = bench({ failing: "base" });
  await carryOut(stack());
  expect([log, reported, ready()]).toEqual([["base: a b"], ["broke"], []]);
});

test("a shared failure holds up the clusters that may need it", async () => {
  const { log, states, work, carryOut } = bench({ failing: "apis/shared" });
  await carryOut(inSequence([work("apis", ["shared"]), work("base", ["a"])]));
  expect([log, states]).toEqual([["apis: shared"], { a: "blocked" }]);
});

test.each([
  ["", ["addons: a b", "clusters: a b", "network: shared"]],
  ["addons/a", ["addons: a b", "clusters: b"]],
  ["clusters/b", ["addons: a b", "clusters: a b"]],
])("what clusters share goes last, and only if nothing failed (%s)", async (failing, expected) => {
  const { log, work, carryOut } = bench({ failing });
  const network = work("network", ["shared"], { cleansUp: true });
  await carryOut(inSequence([work("addons", ["a", "b"]), work("clusters", ["a", "b"]), network]), {
    absent: ["a", "b"],
  });
  expect(log).toEqual(expected);
});

test("a rehearsal skips a stage that needs machines, says why, and goes on", async () => {
  const { log, events, work, carryOut } = bench({ sandbox: true });
  const drain = work("drain", ["a"], { needsMachines: "it needs a running cluster" });
  expect(await carryOut(inSequence([drain, work("delete", ["a"])]))).toBe(true);
  expect(log).toEqual(["delete: a"]);
  expect(events.filter(({ kind }) => kind === "skipped")).toEqual([
    { kind: "skipped", unit: "u", cluster: "a", step: "drain", reason: "it needs a running cluster" },
  ]);
});

test("a wave waits for the health of those before it, and stops at a failure", async () => {
  const waves = [["a"], ["b"]];
  const gated = bench();
  expect(await gated.carryOut(gated.stack(), { waves, unhealthy: ["a"] })).toBe(false);
  expect([gated.log, gated.states]).toEqual([["base: a", "addons: a"], { a: "done", b: "blocked" }]);
  const failed = bench({ failing: "addons/a" });
  await failed.carryOut(failed.stack(), { waves });
  expect(failed.log).toEqual(["base: a", "addons: a"]);
});

test("stages that wait for each other, or for one outside the plan, are refused", () => {
  const [base, addons] = bench().stack();
  expect(() => assertOrderable([addons])).toThrow("a stage waits for one that is not in the plan: addons > base");
  base.after = [addons];
  expect(() => assertOrderable([base, addons])).toThrow("the stages wait for each other: base > addons > base");
});

test("a run is removals, each wave, new clusters, then what nothing uses any more", () => {
  const { work } = bench();
  const stages = [work("root", ["shared", "gone", "new", "us", "eu"]), work("old", ["shared"], { cleansUp: true })];
  const passes = arrangePasses(stages, goalOf(["canary", "new", "us", "eu"], ["gone"]), [["canary"], ["eu"], ["us"]]);
  expect(passes.map(({ title, clusters, shared, earlierWaves }) => [title, clusters, shared, earlierWaves])).toEqual([
    ["removals", ["gone"], undefined, undefined],
    ["wave 2", ["eu"], "needed", ["canary"]],
    ["wave 3", ["us"], undefined, ["canary", "eu"]],
    ["new clusters", ["new"], undefined, ["canary", "eu", "us"]],
    ["unused shared resources", [], "unused", undefined],
  ]);
});

import { expect, test } from "vitest";
import { confirmAgainst } from "../../src/engine/approval.ts";
import { beginApprovals, spendApprovals } from "../../src/engine/file-approvals.ts";
import { checkGuard, notAllowed } from "../../src/engine/guard.ts";
import { createRedactor } from "../../src/engine/redactor.ts";

const cluster = { unit: "u", type: "cluster", name: "prod", cluster: "prod", guard: "prod", action: "delete" };
const pool = { ...cluster, type: "pool", name: "prod/spot", guard: "prod/spot", pool: true };
const disk = { ...cluster, type: "disk", name: "prod/nfs", guard: "prod/nfs" };
const zone = { unit: "u", type: "zone", name: "apps", guard: "apps", action: "replace" };

function verdict(changes, allowed, { protect = [], removed = [], replaced = [], declaredParts = [], uses = [] } = {}) {
  const { refusals, mustName } = checkGuard(changes, {
    allowed,
    fileApprovals: { removed, replaced, declaredParts },
    uses,
    protectedClusters: new Set(protect),
  });
  return refusals.length > 0 ? "refused" : mustName;
}

test.each([
  [[cluster, pool, zone], [], ["prod", "apps"]],
  [[cluster, pool, disk], ["prod"], []],
  [[cluster, pool], ["prod/spot"], ["prod"]],
  [[pool, disk], ["prod/spot"], ["prod/nfs"]],
  [[cluster], ["prod-*", "pro"], ["prod"]],
  [[cluster, pool, zone], ["*"], []],
  [[{ ...cluster, action: "update", guard: undefined }], [], []],
  [[{ ...cluster, action: "update" }], [], ["prod"]],
  [[{ ...cluster, action: "release" }], [], []],
])("a deletion or replacement needs its name (%#)", (changes, allowed, missing) => {
  expect(verdict(changes, allowed)).toEqual(missing);
});

test("a protected cluster loses nothing but a pool that is spelled out", () => {
  const rules = { protect: ["prod"] };
  expect(verdict([cluster, pool], ["*", "prod"], rules)).toBe("refused");
  expect(verdict([disk], ["prod/nfs"], rules)).toBe("refused");
  expect(verdict([pool], ["*", "prod", "prod/*"], rules)).toEqual(["prod/spot"]);
  expect(verdict([pool], ["prod/spot"], rules)).toEqual([]);
});

test("only the very resource whose creation failed needs no name", () => {
  expect(verdict([cluster, { ...pool, neverWorked: true }], [])).toEqual(["prod"]);
  expect(verdict([{ ...pool, neverWorked: true }, disk], [])).toEqual(["prod/nfs"]);
  expect(verdict([{ ...cluster, neverWorked: true }, pool, zone], [])).toEqual(["apps"]);
});

test("a protected cluster may repeat a failed creation, and is never deleted", () => {
  const rules = { protect: ["prod"] };
  expect(verdict([{ ...cluster, action: "replace", neverWorked: true }], [], rules)).toEqual([]);
  expect(verdict([{ ...cluster, neverWorked: true }], ["prod"], rules)).toBe("refused");
});

test("a type that nobody has classed is guarded, under a name that --allow-delete takes", () => {
  const bucket = { unit: "u", type: "bucket", name: "assets", action: "delete" };
  expect(verdict([bucket], [])).toEqual(["bucket:assets"]);
  expect(verdict([bucket], ["b*"])).toEqual(["bucket:assets"]);
  expect(verdict([bucket], ["bucket:assets"])).toEqual([]);
  expect(verdict([{ ...bucket, harmless: true }], [])).toEqual([]);
});

test("`removed` approves only a deletion, and `replaced` only a replacement", () => {
  const replacement = { ...pool, action: "replace" };
  expect(verdict([pool], [], { removed: ["prod/spot"] })).toEqual([]);
  expect(verdict([pool], [], { replaced: ["prod/spot"] })).toEqual(["prod/spot"]);
  expect(verdict([replacement], [], { replaced: ["prod/spot"] })).toEqual([]);
  expect(verdict([replacement], [], { removed: ["prod/spot"] })).toEqual(["prod/spot"]);
});

test("a refusal says which entry of the file is spent", () => {
  const uses = ["web", "api"].map((entry) => ({ list: "replaced" as const, entry, name: "*", spent: true }));
  expect(notAllowed(["web"], [], uses).notes?.slice(1)).toEqual([
    "web under `replaced` has been used; it counts again after an apply without it",
  ]);
});

test("an entry is spent once its change has finished, and counts again after an apply without it", () => {
  const changes = [{ ...pool, action: "replace" }];
  const lists = { removed: [], replaced: ["prod/spot"] };
  const record = {};
  const missing = () => verdict(changes, [], { ...lists, uses: record.approvals });
  beginApprovals(record, lists, changes);
  spendApprovals(record, () => false);
  expect(missing()).toEqual([]);
  spendApprovals(record, (name) => name === "prod/spot");
  expect(missing()).toEqual(["prod/spot"]);
  beginApprovals(record, lists, []);
  expect(missing()).toEqual(["prod/spot"]);
  beginApprovals(record, { removed: [], replaced: [] }, []);
  expect(missing()).toEqual([]);
});

test("a later plan may do less than was approved, and never more", () => {
  const update = { ...pool, guard: undefined, action: "update", fields: [{ path: "node_config" }] };
  const confirm = confirmAgainst([
    update,
    { ...cluster, action: "replace" },
    { ...disk, action: "replace", guard: undefined },
  ]);
  confirm([
    { ...update, fields: [{ path: "node_config.machine_type" }] },
    { ...cluster, action: "create" },
  ]);
  for (const stray of [zone, pool, disk, { ...update, fields: [{ path: "node_count" }] }]) {
    expect(() => confirm([stray])).toThrow("not in the approved plan");
  }
});

test("a secret is taken out in each form that a message may hold it in", () => {
  const { conceal, redact } = createRedactor();
  conceal('p@ss "word"\n');
  const forms = ['p@ss "word"', 'p@ss \\"word\\"', "p%40ss%20%22word%22", "cEBzcyAid29yZCI="];
  expect(redact({ notes: forms.map((form) => `<${form}>`) })).toEqual({ notes: Array(4).fill("<[secret]>") });
});

test("the names that are asked for are enough in the file too", () => {
  const reset = { ...cluster, action: "update" };
  expect(verdict([reset, pool], [])).toEqual(["prod", "prod/spot"]);
  expect(verdict([reset, pool], [], { replaced: ["prod"], removed: ["prod/spot"] })).toEqual([]);
  const replacement = { ...cluster, action: "replace" };
  expect(verdict([replacement, { ...disk, unit: "other" }], [])).toEqual(["prod", "prod/nfs"]);
});

test("`replaced` approves the loss of a disk from a pool that stays, and not the pool's removal", () => {
  const replaced = ["prod/spot"];
  expect(verdict([pool], [], { replaced, declaredParts: ["prod/spot"] })).toEqual([]);
  expect(verdict([pool], [], { replaced, declaredParts: ["prod/spot"], protect: ["prod"] })).toEqual([]);
  expect(verdict([pool], [], { replaced, declaredParts: ["prod/other"] })).toEqual(["prod/spot"]);
  expect(verdict([cluster, pool], [], { replaced: ["*"], declaredParts: ["prod/spot"] })).toEqual(["prod"]);
});

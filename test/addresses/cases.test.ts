import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { addresses } from "../../src/fleet/operations/addresses.ts";
import { loadFleet } from "../../src/fleet/operations/load.ts";
import { validate } from "../../src/fleet/operations/validate.ts";
import { lacksShared, sharedDir } from "../support/conditions.ts";
import { fixture } from "./fleets.ts";

const planOf = async (name: string) => addresses(await loadFleet({ file: fixture(name) }));

const cases = readdirSync(fixture("")).flatMap((name) => {
  const line = /^# expect: (.*)$/m.exec(readFileSync(fixture(name), "utf8"))?.[1];
  return line ? [{ name, expected: JSON.parse(line) }] : [];
});

describe("fleets after real failures", () => {
  test.each(cases)("$name gives the result in its expect line", async ({ name, expected }) => {
    const { ok, diagnostics } = await validate({ file: fixture(name) });
    expect(ok).toBe(expected.ok);
    if (ok) expect(diagnostics.some(({ severity }) => severity === "warning")).toBe(expected.warns ?? false);
    const said = diagnostics.map(({ message, hint }) => `${message}\n${hint}`).join("\n");
    for (const word of expected.mentions ?? []) expect(said).toContain(word);
    for (const role of ["nodes", "pods"].filter((one) => expected[one])) {
      expect((await planOf(name)).ranges.find((range) => range.role === role)).toMatchObject(expected[role]);
    }
  });

  test.skipIf(lacksShared())("every GKE case of the reference data is among them", () => {
    const folder = join(sharedDir, "cases");
    const all = readdirSync(folder).filter((name) =>
      readFileSync(join(folder, name), "utf8").includes("platform: gke"),
    );
    expect(cases.map(({ name }) => name)).toEqual(expect.arrayContaining(all));
  });
});

describe("63 clusters on shared ranges", () => {
  test("add up, with an address for each control plane", async () => {
    const { ok, diagnostics, ranges, headroom } = await planOf("shared-ranges.yaml");
    expect({ ok, diagnostics }).toEqual({ ok: true, diagnostics: [] });
    expect(
      ranges.map(({ role, cidr, capacity, needed, peak, clusters }) => [
        role,
        cidr,
        capacity,
        needed,
        peak,
        clusters.length,
      ]),
    ).toEqual([
      ["nodes", "10.10.10.0/24", 189, 63, 126, 63],
      ["pods", "240.10.0.0/17", 128, 63, 126, 63],
      ["services", "100.64.0.0/19", undefined, undefined, undefined, 63],
      ["proxy", "100.64.96.0/24", undefined, undefined, undefined, 0],
    ]);
    expect(headroom).toMatchObject([{ like: "cluster1", more: 1, limit: { role: "pods", cidr: "240.10.0.0/17" } }]);
  });

  test("are refused a /26, once, with the /24 that fits", async () => {
    const { ok, diagnostics, ranges } = await planOf("shared-ranges-too-small.yaml");
    expect(ok).toBe(false);
    expect(ranges[0]).toMatchObject({ capacity: 0, needed: 63, peak: 126 });
    expect(diagnostics).toMatchObject([
      {
        code: "node-range-too-small",
        message: "example-subnetwork has room for 60 addresses, and its clusters need 126",
        notes: ["63 nodes and 63 control planes; 189 while every cluster upgrades"],
        hint: "use 10.10.10.0/24",
        line: 13,
        column: 16,
      },
    ]);
  });
});

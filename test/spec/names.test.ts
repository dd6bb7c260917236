import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import {
  asPatterns,
  compareNames,
  expandBraces,
  matchNames,
  namesArgument,
  splitNames,
  suggest,
} from "../../src/spec/names.ts";

describe("brace patterns", () => {
  test.each([
    ["c{1..3}", "c1 c2 c3"],
    ["c{08..10}", "c08 c09 c10"],
    ["{eu,us}-{1..2}", "eu-1 eu-2 us-1 us-2"],
    ["c{3..1}", "c3 c2 c1"],
    ["c{0..10..5}", "c0 c5 c10"],
    ["web{,-{a..b}}", "web web-a web-b"],
    ["{eu, us}", "eu us"],
  ])("%s is %s", (pattern, names) => {
    expect(expandBraces(pattern).join(" ")).toBe(names);
  });

  test.each(["c{1..3", "c1..3}", "c{1-3}", "c{}", "c{1...3}", "c{a..3}"])("%s is refused", (pattern) => {
    expect(() => expandBraces(pattern)).toThrow(`the pattern ${pattern} has`);
  });

  test("expand as in bash", () => {
    const word = fc.stringMatching(/^[a-c]{0,2}$/);
    const number = fc.tuple(fc.nat(12), fc.nat(3)).map(([value, width]) => String(value).padStart(width, "0"));
    const range = fc
      .tuple(number, number, fc.constantFrom("", "..0", "..2", "..-3"))
      .map(([a, b, step]) => `{${a}..${b}${step}}`);
    const choice = fc
      .array(fc.oneof(word, range), { minLength: 2, maxLength: 3 })
      .map((parts) => `{${parts.join(",")}}`);
    const pattern = fc.array(fc.oneof(word, range, choice), { maxLength: 2 }).map((parts) => `c${parts.join("-")}`);
    const patterns = fc.sample(pattern, { seed: 1, numRuns: 500 });
    const input = patterns.map((one) => `echo ${one}\n`).join("");
    const fromBash = execFileSync("bash", { input, encoding: "utf8" }).trimEnd().split("\n");
    expect(patterns.map((one) => expandBraces(one).join(" "))).toEqual(fromBash);
  });
});

describe("a NAMES list", () => {
  const names = ["c1", "c2", "c10", "eu-1", "prod", "prod/spot", "prod-2"];

  test.each([
    ["*", names],
    ["c1", ["c1"]],
    ["c{1..2},prod", ["c1", "c2", "prod"]],
    ["c?", ["c1", "c2"]],
    ["{c,eu-}1*", ["c1", "c10", "eu-1"]],
    ["prod*", ["prod", "prod-2"]],
    ["prod/*", ["prod/spot"]],
    ["!prod", []],
    ["", []],
  ])("%j matches %j", (list, matched) => {
    expect(names.filter(matchNames([list]))).toEqual(matched);
  });

  test("is cut only at commas outside braces", () => {
    expect(splitNames(" a, {b,c}-1 ,,d")).toEqual(["a", "{b,c}-1", "d"]);
  });
});

describe("names written back as patterns", () => {
  test("are short", () => {
    const fleet = expandBraces("cluster{1..63}").filter((name) => name !== "cluster7");
    expect(asPatterns(fleet)).toEqual(["cluster{1..6}", "cluster{8..63}"]);
    expect(asPatterns(expandBraces("c{01..12}/{a,b}"))).toEqual(["c{01..12}/a", "c{01..12}/b"]);
    expect([namesArgument(["b", "a1", "a2"]), namesArgument(["a1", "a2", "a3"])]).toEqual(["a1,a2,b", "'a{1..3}'"]);
  });

  test("yield the same names and no other", () => {
    const name = fc.stringMatching(/^(a|b1-)(0{0,2}[0-9]|1[0-2]|9[89]|100)?(\/p)?$/);
    const roundTrip = fc.property(fc.uniqueArray(name, { maxLength: 80, size: "max" }), (names) => {
      expect(asPatterns(names).flatMap(expandBraces).sort()).toEqual(names.toSorted());
    });
    fc.assert(roundTrip, { seed: 2, numRuns: 300 });
  });
});

test("names sort naturally", () => {
  expect(["c10", "b", "c2", "c02", "c", "c2a"].sort(compareNames)).toEqual(["b", "c", "c02", "c2", "c2a", "c10"]);
});

test("nothing is suggested for a word that is like none", () => {
  expect(suggest("banana", ["location", "labels"])).toBeUndefined();
});

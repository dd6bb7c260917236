import { describe, expect, test } from "vitest";
import type { Channel } from "../../src/cli/channel.ts";
import { boardView, Tracker } from "../../src/cli/progress/board.ts";
import { askNames, askYes } from "../../src/cli/question.ts";
import type { Terminal } from "../../src/cli/terminal.ts";

const screen: Channel = { width: 80, paint: (_style, text) => text };

/** A run in which the first cluster is done, the second has failed, and the rest are being created. */
function midRun(size: number, prefix = "cluster") {
  const tracker = new Tracker();
  const clusters = Array.from({ length: size }, (_, index) => `${prefix}${index + 1}`);
  const step = (cluster: string, state: "started" | "done" | "failed", now: number) =>
    tracker.take({ kind: "step", unit: "gcp", cluster, step: `creating cluster ${cluster}`, state }, now);
  tracker.take({ kind: "pass", title: "Wave 1", clusters }, 0);
  for (const cluster of clusters) step(cluster, "started", 0);
  step(`${prefix}1`, "done", 5000);
  tracker.take({ kind: "cluster", cluster: `${prefix}1`, state: "done" }, 5000);
  step(`${prefix}2`, "failed", 7000);
  return tracker;
}

describe("the live board", () => {
  test("gives each of a few clusters a row", () => {
    expect(boardView(midRun(3), 65_000, 22, screen)).toEqual([
      "Wave 1: 1 done, 1 working, 1 failed; 1 step done 1:05",
      "✓ cluster1    0:05  done",
      "✗ cluster2    0:07  failed",
      "⠋ cluster3    1:05  creating cluster cluster3",
    ]);
  });

  test("names each of 63 clusters", () => {
    const text = boardView(midRun(63), 0, 22, screen).join("\n");
    expect(text.match(/[✓✗⠋] cluster\d+/g)).toHaveLength(63);
    expect(text).toContain("✗ 1 failed: cluster2\n⠋ 61 creating cluster: cluster{3..63}");
  });

  test("has a sign for each of 630", () => {
    const signs = boardView(midRun(630), 0, 22, screen).filter((line) => /^[✓✗⠋ ]+$/.test(line));
    expect(signs.join("").replaceAll(" ", "")).toBe(`✓✗${"⠋".repeat(628)}`);
  });

  test.each([2, 20, 21, 63, 630, 6300])("never outgrows the screen with %i clusters", (size) => {
    for (const tracker of [midRun(size), midRun(size, "x".repeat(58))]) {
      for (const [width, height] of [
        [80, 22],
        [40, 4],
        [200, 60],
      ]) {
        const frame = boardView(tracker, 4_000_000, height, { ...screen, width });
        expect(frame.length).toBeLessThanOrEqual(height);
        expect(Math.max(...frame.map((line) => line.length))).toBeLessThan(width);
      }
    }
  });
});

describe("the question", () => {
  const typing = (...answers: string[]) =>
    ({ err: screen, tell() {}, ask: async () => answers.shift() ?? "" }) as unknown as Terminal;

  test.each([
    ["y", true],
    ["YES", true],
    ["", false],
    ["n", false],
    ["yes please no", false],
  ])("takes %j for %s", async (answer, meant) => {
    expect(await askYes("Go?", typing(answer))).toBe(meant);
  });

  test.each([
    [["c1,c2,c3,web/spot"], true],
    [["c{1..3}, web/spot"], true],
    [["'c{1..3}'", "web/spot"], true],
    [["c{1..", "c1 c2 c3 web/spot"], true],
    [["c1,c2,web/spot"], false],
    [["c{1..3} web"], false],
    [["yes", "y", "*", "c1,c2,c3,web/spot"], false],
    [["c* web/*"], false],
    [["no", "c1,c2,c3,web/spot"], false],
  ])("about deleting takes %j for %s", async (answers, meant) => {
    expect(await askNames({ mustName: ["c1", "c2", "c3", "web/spot"], changes: [] }, typing(...answers))).toBe(meant);
  });
});

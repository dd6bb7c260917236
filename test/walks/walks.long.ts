import { randomInt } from "node:crypto";
import { expect, test } from "vitest";
import { type Walk, walksOf } from "./steps.ts";
import { platforms, tableOf, takeWalks } from "./walks.ts";

const { env } = process;
const seed = Number(env.KEELYARD_WALK_SEED ?? randomInt(1000, 1_000_000));
const shrinkSeconds = Number(env.KEELYARD_WALK_SHRINK_SECONDS ?? 300);
const timeout = 12 * 3_600_000;
const print = (text: string) => process.stdout.write(`${text}\n`);

const sizes = {
  gke: { steps: 300, length: 25, parallel: 4, rules: [1, 2, 3, 4, 5, 6, 7, 8] },
  // Nothing on Proxmox can turn existing.
  proxmox: { steps: 1000, length: 40, parallel: 2, rules: [1, 2, 3, 5, 6, 7, 8] },
};

if (env.KEELYARD_WALK_REPLAY) {
  const walk: Walk = JSON.parse(env.KEELYARD_WALK_REPLAY);
  test(`the replayed walk on ${walk.platform} keeps the safety rules`, { timeout }, async () => {
    const options = { parallel: 1, shrinkSeconds: Number(env.KEELYARD_WALK_SHRINK_SECONDS ?? 0), tell: print };
    const { failures } = await takeWalks([walk], options);
    if (failures.length > 0) expect.fail(failures[0]);
  });
} else {
  for (const name of (env.KEELYARD_WALK_PLATFORM?.split(",") ?? ["proxmox", "gke"]) as (keyof typeof sizes)[]) {
    const size = sizes[name];
    if (!size) throw new Error(`KEELYARD_WALK_PLATFORM is "${name}"; use gke or proxmox`);
    const steps = Number(env.KEELYARD_WALK_STEPS ?? size.steps);

    test(`${steps} steps on ${name}, with the seed ${seed}, keep the safety rules`, { timeout }, async () => {
      const { counts, failures } = await takeWalks(walksOf(platforms[name], seed, steps, size.length), {
        parallel: Number(env.KEELYARD_WALK_PARALLEL ?? size.parallel),
        shrinkSeconds,
        tell: env.KEELYARD_WALK_VERBOSE ? print : undefined,
      });
      print(`${name}, seed ${seed}:\n${tableOf(counts)}`);
      if (failures.length > 0) expect.fail(failures.join(`\n\n${"-".repeat(80)}\n\n`));
      if (steps < size.steps) return;
      const idle = size.rules.filter((rule) => !counts.has(`cases judged by rule ${rule}`));
      expect(idle, "rules that had nothing to judge").toEqual([]);
      expect(counts.get("runs of apply that wrote")).toBeGreaterThan(steps / 8);
    });
  }
}

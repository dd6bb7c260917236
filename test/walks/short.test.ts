import { expect, test } from "vitest";
import { walksOf } from "./steps.ts";
import { platforms, takeWalks } from "./walks.ts";

test("a short walk on Proxmox keeps the safety rules", async () => {
  const walks = walksOf(platforms.proxmox, 1, 25, 25);
  const { counts, failures } = await takeWalks(walks, { parallel: 1, shrinkSeconds: 60 });

  expect(failures).toEqual([]);
  expect(counts.get("steps")).toBe(25);
  expect(counts.get("runs of apply that wrote")).toBeGreaterThan(2);
});

import { rmSync, writeFileSync } from "node:fs";
import { execa } from "execa";
import { describe, expect, test } from "vitest";
import { cluster, codes, fleetFile, lines, openCloud } from "../gke/cloud.ts";
import { lacksRoot } from "../support/conditions.ts";

describe.skipIf(lacksRoot())("a full disk", () => {
  test.each([/creating network/, /creating cluster web/, /creating node pool/])("at %s loses nothing", async (step) => {
    await using rig = await openCloud(fleetFile({ web: cluster() }), 20);
    const { cloud, box } = rig;
    const file = box.read("keelyard.yaml");
    await execa("mount", ["-t", "tmpfs", "-o", "size=4m", "tmpfs", box.dir]);
    try {
      box.write("keelyard.yaml", file);
      const first = box.start("apply --yes --json");
      await first.sees(step);
      expect(() => writeFileSync(box.path("ballast"), Buffer.alloc(4 << 20))).toThrow("ENOSPC");
      const { code, stdout, stderr } = await first.finished;
      expect(stderr).not.toMatch(/^\s+at /m);
      expect([code, codes(JSON.parse(stdout))]).toEqual([1, expect.arrayContaining(["disk-full"])]);

      rmSync(box.path("ballast"));
      await cloud.configure({ latencySeconds: 0 });
      const second = await box.json("apply --yes");
      expect(second.code, JSON.stringify(second.diagnostics)).toBe(0);
      expect(lines(await box.json("plan"))).toEqual([]);
      expect((await rig.writes()).filter((write) => write.endsWith("clusters/web"))).toEqual(["create clusters/web"]);
    } finally {
      await execa("umount", ["-l", box.dir]);
    }
  });
});

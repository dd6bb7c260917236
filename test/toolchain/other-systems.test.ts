import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";

test.each([
  ["linux", "x64", "conda-forge"],
  ["linux", "arm64", "its official release"],
  ["darwin", "arm64", "its official release"],
  ["darwin", "x64", "its official release"],
])("with conda on PATH, %s on %s gets a tool from %s", async (platform, arch, source) => {
  const bin = mkdtempSync(join(tmpdir(), "keelyard-conda-"));
  writeFileSync(join(bin, "conda"), "#!/bin/sh\n", { mode: 0o755 });
  const spies = [
    vi.spyOn(process, "platform", "get").mockReturnValue(platform as NodeJS.Platform),
    vi.spyOn(process, "arch", "get").mockReturnValue(arch as NodeJS.Architecture),
  ];
  onTestFinished(() => {
    for (const spy of spies) spy.mockRestore();
    vi.resetModules();
    rmSync(bin, { recursive: true });
  });
  vi.resetModules();
  const { sourceOf } = await import("../../src/toolchain/install.ts");
  expect(sourceOf({ PATH: bin }).title).toBe(source);
});

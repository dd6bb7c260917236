import { it } from "vitest";
import { expectGolden, readGolden, rehearse } from "./golden.ts";

it.each(["hosts", "proxmox", "proxmox-ha"])("%s plans and writes as its golden files say", async (example) => {
  expectGolden(await rehearse(example, "apply"), readGolden(example));
});

it("gke plans and configures OpenTofu as its golden files say", async () => {
  const { "writes.txt": _, ...planned } = readGolden("gke");
  expectGolden(await rehearse("gke", "plan"), planned);
});

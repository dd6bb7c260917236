import { it } from "vitest";
import { examples, expectGolden, readGolden, rehearse, writeGolden } from "./golden.ts";

it.each(examples)("%s plans, configures OpenTofu and writes as its golden files say", async (example) => {
  const files = await rehearse(example, "apply");
  if (process.env.KEELYARD_TEST_GOLDEN === "write") writeGolden(example, files);
  expectGolden(files, readGolden(example));
});

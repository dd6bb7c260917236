import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["test/**/*.test.ts"],
    testTimeout: 300_000,
    hookTimeout: 300_000,
    // Each worker loads src/ once, so a test must put back any global that it changes.
    isolate: false,
    // Most of a test's time goes to the provider's fixed waits.
    maxWorkers: Math.max(4, availableParallelism()),
  },
});

import type { Run } from "./run.ts";

/** Does some work between the events that say it has started and how it ended. */
export async function runStep<Value>(
  run: Run,
  step: { unit: string; cluster?: string; step: string },
  work: () => Promise<Value>,
): Promise<Value> {
  run.emit({ kind: "step", ...step, state: "started" });
  try {
    const value = await work();
    run.emit({ kind: "step", ...step, state: "done" });
    return value;
  } catch (thrown) {
    run.emit({ kind: "step", ...step, state: "failed" });
    throw thrown;
  }
}

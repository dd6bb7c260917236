import type { UnlockResult } from "../../fleet/results.ts";
import { defineCommand, fileFlags, type RunFlags, sandboxFlag } from "../command.ts";
import { wrap } from "../layout.ts";
import { operate } from "../operate.ts";

export const unlock = defineCommand<RunFlags, UnlockResult>({
  name: "unlock",
  summary: "break the lock of a run that has died",
  description:
    "Breaks the lock on an environment's state. Make sure first that the run which holds it has ended: two runs at once can undo each other's work.",
  flags: [...fileFlags, sandboxFlag],
  examples: [["keelyard unlock --env prod", "free the state after a CI job was lost"]],
  async run(flags, terminal) {
    const { unlock } = await import("../../fleet/operations/unlock.ts");
    return operate(flags, terminal, unlock);
  },
  show({ ok, holder, sandbox }, out) {
    const lock = sandbox ? "the sandbox's lock" : "the lock";
    return ok ? wrap(holder ? `Broke ${lock}, held by ${holder}.` : `Nobody holds ${lock}.`, out) : [];
  },
});

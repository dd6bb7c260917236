import type { Fleet } from "../../spec/fleet.ts";
import { readLockFileSection } from "../lock-file-section.ts";
import { openFleetStore } from "../open-run.ts";
import type { RunOptions } from "../options.ts";
import type { UnlockResult } from "../results.ts";
import { withCaller } from "../session.ts";

/** Breaks the state's lock. Use it only when the run that holds it is certainly dead. */
export function unlock(fleet: Fleet, options: RunOptions = {}): Promise<UnlockResult> {
  return withCaller<{ holder?: string }>(fleet, options, {}, async (caller) => {
    const { places } = await readLockFileSection(fleet, options.sandbox ?? false);
    return { holder: await (await openFleetStore(caller, places)).breakLock() };
  });
}

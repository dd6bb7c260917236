import { type Diagnostic, error, type Path } from "../diagnostics/diagnostic.ts";

/** For something that bears the fleet's mark, and that the state does not know. */
export function stateLost(thing: string, place: { cluster?: string; at?: Path }): Diagnostic {
  return error("state-lost", `${thing} exists and bears this fleet's name, but there is no state for it here`, {
    ...place,
    hint: "if the state is lost, `keelyard adopt '*'` rebuilds it; if this is a second copy of the fleet, rename it",
  });
}

import { KeelyardError } from "../../diagnostics/failure.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { resolveFleet } from "../../spec/resolve.ts";
import { readSource } from "../../spec/source.ts";
import { fleetFormat } from "../format.ts";
import type { LoadOptions } from "../options.ts";

/** Reads one environment of a fleet file. Throws a `KeelyardError` with all that is wrong with its form. */
export async function loadFleet(options: LoadOptions | string = {}): Promise<Fleet> {
  const { file, ...choice } = typeof options === "string" ? { file: options } : options;
  const { fleet, diagnostics } = resolveFleet(await readSource(file), fleetFormat, choice);
  if (!fleet) throw new KeelyardError(diagnostics);
  return fleet;
}

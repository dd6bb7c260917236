import { KeelyardError } from "../diagnostics/failure.ts";
import type { Sighting } from "./inventory.ts";
import type { Entry } from "./ledger.ts";
import { markLost, nameTaken } from "./problems.ts";
import { isImportable, isReclaimable, lookFor, type Recovery } from "./recovery.ts";

/** Looks for what a plan would create. Throws if a name is somebody else's, and gives what is ours already. */
export async function claimNames(entries: readonly Entry[], recovery: Recovery): Promise<Sighting[]> {
  const sightings = (await lookFor(recovery.provider.inventory, entries)).filter(
    ({ found }) => found.owner !== "shared",
  );
  const taken = sightings.filter((sighting) => !isReclaimable(sighting, recovery));
  if (taken.length > 0)
    throw new KeelyardError(taken.map(({ entry, found }) => nameTaken(entry, found, recovery.provider)));
  return sightings.filter((sighting) => isImportable(sighting, recovery));
}

/** State knows a resource only by its name, which somebody else may have taken since. Throws if one has lost its mark. */
export async function assertStillOurs(addresses: readonly string[], { provider, ledger }: Recovery): Promise<void> {
  const entries = addresses.flatMap((address) => ledger.entries.get(address) ?? []).filter((entry) => !entry.abandoned);
  const strangers = (await lookFor(provider.inventory, entries)).filter(({ entry, found: { owner } }) =>
    owner === "unmarked" ? !ledger.adopted.has(entry.address) : owner === "foreign" || owner === "namesake",
  );
  if (strangers.length > 0)
    throw new KeelyardError(strangers.map(({ entry, found }) => markLost(entry, found, provider)));
}

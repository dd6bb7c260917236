import { diagnosticsOf, KeelyardError, keelyardError } from "../diagnostics/failure.ts";
import { type Backend, folders, recordKey } from "./backend.ts";
import type { Keyring } from "./keyring.ts";
import { type KnownPlaces, localPlace, nameOf, type Place, parsePlaces } from "./place.ts";
import { damaged } from "./problems.ts";
import { openRecord, readSlot, restoreAdvice, type Slot } from "./stored-record.ts";

export interface Search {
  /** The place that the fleet file names. */
  home: Place;
  known: KnownPlaces | undefined;
  keyring: Keyring;
  /** The same object for the same place. */
  backendAt(place: Place): Promise<Backend>;
}

export interface StateLocation {
  place: Place;
  backend: Backend;
  slot: Slot | undefined;
}

function holdsRecord(location: StateLocation): boolean {
  return location.slot !== undefined && location.slot.movedTo === undefined;
}

async function visit(place: Place, search: Search): Promise<StateLocation> {
  const backend = await search.backendAt(place);
  return { place, backend, slot: await readSlot(backend) };
}

/**
 * Finds the state: at home, in a place that the lock file lists, in this checkout, or where a pointer leads. An empty
 * home is returned only if all those places could be read, and nothing shows that the environment was ever applied.
 */
export async function locate(search: Search): Promise<StateLocation> {
  const home = await visit(search.home, search);
  if (holdsRecord(home)) {
    if (home.backend.remote) await refuseConflict(home, await visit(localPlace, search), search.keyring);
    return home;
  }

  const known = parsePlaces(search.known);
  const others = await visitOthers([...known.map(({ place }) => place), localPlace], home, search);
  const [holder, rival] = others.filter(holdsRecord);
  if (holder && rival) await refuseConflict(holder, rival, search.keyring);
  const found = holder ?? [home, ...others].find((location) => location.slot?.record);

  const leftFor = home.slot?.movedTo;
  // If the lock file lists the place that the state moved to, this checkout knows of the move, and its fleet file asks
  // to move it back. Otherwise the checkout is out of date.
  const wantedBack = found === home || known.some(({ place }) => found && nameOf(place) === nameOf(found.place));
  if (leftFor && !wantedBack) throw moved(home, leftFor);
  if (found) return found;

  if ((await home.backend.list(folders.history)).length > 0) {
    throw damaged(`the state in ${home.backend.title}`, `${recordKey} is gone`, restoreAdvice);
  }
  const expected =
    known.find(({ applied }) => applied)?.place ?? others.findLast((location) => location.slot)?.slot?.movedTo;
  if (expected) throw missing(expected, [home, ...others]);
  return home;
}

async function visitOthers(places: Place[], home: StateLocation, search: Search): Promise<StateLocation[]> {
  const locations = new Map([[nameOf(home.place), home]]);
  // `places` grows while it is walked.
  for (const place of places) {
    if (locations.has(nameOf(place))) continue;
    const location = await visit(place, search).catch((thrown: unknown) => {
      throw unreachable(place, thrown);
    });
    locations.set(nameOf(place), location);
    if (location.slot?.movedTo) places.push(location.slot.movedTo);
  }
  return [...locations.values()].slice(1);
}

/** Two records with one id are a fleet and an old copy of it, as in a copied checkout. */
async function refuseConflict(first: StateLocation, second: StateLocation, keyring: Keyring): Promise<void> {
  if (!first.slot?.record || !second.slot?.record || !holdsRecord(second)) return;
  const { record: kept } = await openRecord(first.slot.record, keyring, first.backend.title);
  const { record: other } = await openRecord(second.slot.record, keyring, second.backend.title);
  if (kept.id === other.id && kept.serial >= other.serial) return;
  throw keelyardError("state-conflict", `two places hold different state for the fleet ${kept.fleet}`, {
    at: ["state"],
    notes: [
      `${first.backend.title}: id ${kept.id}, written ${kept.serial} times`,
      `${second.backend.title}: id ${other.id}, written ${other.serial} times`,
    ],
    hint: "if these are two fleets, give this one another prefix or schema; if not, set aside the state that is out of date",
  });
}

function moved(home: StateLocation, to: Place): KeelyardError {
  return keelyardError("state-moved", `the state has moved from ${home.backend.title} to ${nameOf(to)}`, {
    at: ["state"],
    notes: [
      "to move it back, name the new place under `state`, run `keelyard addresses --write`, then change it again",
    ],
    hint: "update the fleet file and its lock file from version control, or name the new place under `state`",
  });
}

function missing(expected: Place, searched: StateLocation[]): KeelyardError {
  const advice = {
    local: "run this in the checkout that applied it, or copy that checkout's .keelyard folder here",
    gcs: "restore the bucket's objects, or check the endpoint",
    postgres: "check that the URL names the same database as before; to move to another, give its URL a new variable",
  };
  return keelyardError(
    "state-missing",
    `this environment has been applied, but its state is not where it was kept (${nameOf(expected)})`,
    {
      at: ["state"],
      notes: [
        ...searched.map(({ backend }) => `no record in ${backend.title}`),
        "if it is gone for good, `keelyard adopt '*'` rebuilds it from the clusters that exist",
        "to start empty on purpose, remove this environment's `state` entry from the lock file, and its .keelyard folder",
      ],
      hint: advice[expected.backend],
    },
  );
}

function unreachable(place: Place, thrown: unknown): KeelyardError {
  const note = `the state may still be in ${nameOf(place)}; if it is not, remove that place from the lock file`;
  return new KeelyardError(
    diagnosticsOf(thrown).map((diagnostic) => ({
      ...diagnostic,
      at: ["state"],
      notes: [...(diagnostic.notes ?? []), note],
    })),
  );
}

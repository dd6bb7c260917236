import { z } from "zod";
import type { Choices } from "../addresses/choices.ts";
import { keelyardError } from "../diagnostics/failure.ts";
import { gcsSettings, postgresSettings, type StateSettings } from "./schema.ts";

/** Where state is kept. It holds no secret, since the lock file and a moved state's pointer store it. */
export const placeSchema = z.union([
  z.object({ backend: z.literal("local") }),
  z.object({ backend: z.literal("gcs"), ...gcsSettings.shape }),
  z.object({ backend: z.literal("postgres"), schema: postgresSettings.shape.schema, fromEnv: z.string() }),
  z.object({ backend: z.literal("postgres"), schema: postgresSettings.shape.schema, fromFile: z.string() }),
]);

export type Place = z.output<typeof placeSchema>;

/** The lock file's `state` kind: the places where this environment's state may be, by name. */
export type KnownPlaces = Choices[string];

export const localPlace: Place = { backend: "local" };

export function placeOf(settings: StateSettings | undefined): Place {
  const { gcs, postgres } = settings ?? {};
  if (gcs) return { backend: "gcs", bucket: gcs.bucket, prefix: gcs.prefix.split("/").filter(Boolean).join("/") };
  if (postgres) return { backend: "postgres", schema: postgres.schema, ...postgres.url };
  return localPlace;
}

export function nameOf(place: Place): string {
  if (place.backend === "local") return "local";
  if (place.backend === "gcs") return `gs://${place.bucket}/${place.prefix}`;
  return `postgres:${"fromEnv" in place ? `$${place.fromEnv}` : place.fromFile}:${place.schema}`;
}

/** What is known once the file names a place. Earlier ones stay, because the state may still be in one of them. */
export function withDeclaredPlace(known: KnownPlaces | undefined, settings: StateSettings | undefined): KnownPlaces {
  const place = placeOf(settings);
  return place.backend === "local" ? { ...known } : { [nameOf(place)]: place, ...known };
}

/**
 * Whether the lock file already allows the place that the fleet file names. Local state is allowed only if no other place
 * is listed: a `state` key dropped by mistake would otherwise move a team's state to a CI machine's disk.
 */
export function isNoted(known: KnownPlaces | undefined, settings: StateSettings | undefined): boolean {
  const names = Object.keys(known ?? {});
  const name = nameOf(placeOf(settings));
  return name === nameOf(localPlace) ? names.every((other) => other === name) : names.includes(name);
}

/** What is known once a run has stored the record: it is in this place and no other. */
export function appliedPlace(settings: StateSettings | undefined): KnownPlaces {
  const place = placeOf(settings);
  return { [nameOf(place)]: { ...place, applied: "yes" } };
}

export function parsePlaces(known: KnownPlaces | undefined): { place: Place; applied: boolean }[] {
  return Object.entries(known ?? {}).map(([name, fields]) => {
    const parsed = placeSchema.safeParse(fields);
    if (parsed.success) return { place: parsed.data, applied: fields.applied === "yes" };
    throw keelyardError(
      "state-damaged",
      `the lock file's state entry "${name}" does not describe a place that Keelyard knows`,
      {
        hint: "restore the lock file from version control, or upgrade Keelyard if a later version wrote it",
      },
    );
  });
}

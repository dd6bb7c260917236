import { type Diagnostic, error, type Path, warning } from "../../../../diagnostics/diagnostic.ts";
import type { Cluster } from "../../../../spec/fleet.ts";
import { regionOf } from "../../names.ts";
import { checkLocation } from "../../network/locations.ts";
import type { GkeSpec } from "../schema.ts";

const clustersInLocation = 100;

function* checkList(zones: readonly string[] | undefined, region: string, at: Path): Generator<Diagnostic> {
  for (const [index, zone] of zones?.entries() ?? []) {
    const place = [...at, "zones", index];
    if (regionOf(zone) !== region) {
      yield error("region-mismatch", `${zone} is not in the cluster's region, ${region}`, {
        at: place,
        hint: `use a zone of ${region}, or change the cluster's location`,
      });
    } else if (zones?.indexOf(zone) !== index) {
      yield error("zones-invalid", `${zone} is listed twice`, { at: place, hint: "delete one" });
    } else {
      yield* checkLocation(zone, place).filter(({ severity }) => severity === "error");
    }
  }
}

export function* checkZones({ name, spec }: Cluster<GkeSpec>, location: string): Generator<Diagnostic> {
  const at = ["clusters", name];
  const region = regionOf(location);
  if (spec.location) yield* checkLocation(location, [...at, "location"]);
  yield* checkList(spec.zones, region, at);
  if (location !== region && spec.zones && !spec.zones.includes(location)) {
    const message = `zones lists every zone that nodes run in, and a zonal cluster always has nodes in its own, ${location}`;
    yield error("zones-invalid", message, { at: [...at, "zones"], hint: `add ${location}` });
  }
  for (const [label, pool] of Object.entries(spec.nodePools))
    yield* checkList(pool.zones, region, [...at, "nodePools", label]);
}

/** `locations` gives each cluster's, by name. */
export function* checkClusterCounts(locations: ReadonlyMap<string, string>): Generator<Diagnostic> {
  const counts = new Map<string, { count: number; last: string }>();
  for (const [last, location] of locations)
    counts.set(location, { count: (counts.get(location)?.count ?? 0) + 1, last });
  for (const [location, { count, last }] of counts) {
    if (count <= clustersInLocation) continue;
    yield warning(
      "cluster-quota",
      `${count} clusters are in ${location}, and a project's quota there is ${clustersInLocation} unless it was raised`,
      {
        at: ["clusters", last, "location"],
        hint: "spread them over more locations, or ask Google for a higher quota",
      },
    );
  }
}

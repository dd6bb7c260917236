import { minorOfVersion } from "../../../base/versions.ts";

/**
 * The end of Red Hat's maintenance support for each minor, as endoflife.date had it on 2026-08-22. Extended Update
 * Support lasts longer, and depends on the subscription.
 */
const maintenanceEnds: Record<string, string> = {
  "4.16": "2025-12-27",
  "4.17": "2026-04-01",
  "4.18": "2026-08-25",
  "4.19": "2026-12-17",
  "4.20": "2027-04-21",
  "4.21": "2027-08-03",
  "4.22": "2027-12-31",
};

/** Undefined for OKD and for previews, which have a suffix and no support. */
export function supportEndOf(release: string | undefined): string | undefined {
  return release === undefined || release.includes("-") ? undefined : maintenanceEnds[minorOfVersion(release)];
}

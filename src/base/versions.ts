/** Orders versions by their numbers: 1.9 comes before 1.10, and 1.35 before 1.35.1-gke.100. */
export function compareVersions(one: string, other: string): number {
  return one.localeCompare(other, "en", { numeric: true });
}

/** `1.35` of `1.35.1-gke.100`. */
export function minorOfVersion(version: string): string {
  return version.split(".", 2).join(".");
}

/** 35 of `1.35.1-gke.100`. NaN for no version, or one such as `latest`. */
export function minorNumberOf(version: string | undefined): number {
  return Number(version?.split(".")[1]);
}

/** Of the offered versions that are above `current`, the newest of each minor, oldest first. */
export function upgradesFrom(current: string, offered: readonly string[]): string[] {
  const newer = offered.filter((version) => compareVersions(version, current) > 0).sort(compareVersions);
  return [...new Map(newer.map((version) => [minorOfVersion(version), version])).values()];
}

import { compareVersions } from "../../../base/versions.ts";

// A release is written 4.19.3, 4.20.0-rc.1, or 4.20.0-okd-scos.3. A minor is written 4.19.

function numbersOf(release: string): string {
  return release.replace(/-.*/, "");
}

/** An engineering or release candidate, or a nightly build. */
function isPreview(release: string): boolean {
  return /[-.](ec|rc|fc|nightly|ci)\b/.test(release);
}

export function compareReleases(one: string, other: string): number {
  return (
    compareVersions(numbersOf(one), numbersOf(other)) ||
    Number(isPreview(other)) - Number(isPreview(one)) ||
    compareVersions(one, other)
  );
}

/** Whether `version`, as the file writes it, stands for this release. */
export function standsFor(version: string, release: string): boolean {
  return release === version || release.startsWith(`${version}.`) || release.startsWith(`${version}-`);
}

export function isAtLeast(release: string, floor: string): boolean {
  return /^\d+\.\d+/.test(release) && (standsFor(floor, release) || compareReleases(release, floor) >= 0);
}

/** The newest of these that `version` stands for. A preview counts only where it is named exactly. */
export function newestFor<Release extends { version: string }>(
  version: string,
  releases: readonly Release[],
): Release | undefined {
  return releases
    .filter(
      (release) => release.version === version || (standsFor(version, release.version) && !isPreview(release.version)),
    )
    .sort((one, other) => compareReleases(other.version, one.version))[0];
}

/** The minor that a cluster must pass through first, if `wanted` is further than the next one. */
export function minorBetween(running: string, wanted: string): string | undefined {
  const [major = 0, minor = 0] = running.split(".").map(Number);
  const [wantedMajor = 0, wantedMinor = 0] = wanted.split(".").map(Number);
  return major === wantedMajor && wantedMinor > minor + 1 ? `${major}.${minor + 1}` : undefined;
}

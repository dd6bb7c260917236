/** Orders versions by their numbers: 1.9 comes before 1.10, and 1.35 before 1.35.1-gke.100. */
export function compareVersions(one: string, other: string): number {
  return one.localeCompare(other, "en", { numeric: true });
}

export const versionPattern = /^1\.\d+\.\d+$/;

export function minorOf(version: string): number {
  return Number(version.split(".")[1]);
}

import type { Headroom, RangeReport, RangeRole } from "../../addresses/report.ts";
import { counted } from "../../base/numbers.ts";

export const roleNames: Record<RangeRole, string> = {
  nodes: "nodes",
  pods: "pods",
  services: "services",
  controlPlane: "control plane",
  proxy: "proxy-only",
};

export function roleOf({ role, name }: RangeReport): string {
  return name === undefined || name === role ? roleNames[role] : `${roleNames[role]} (${name})`;
}

/** Undefined for a range that holds its peak. */
export function troubleOf({ capacity = 0, needed = 0, peak = 0 }: RangeReport): string | undefined {
  if (needed > capacity) return "too small";
  return peak > capacity ? "no room to upgrade" : undefined;
}

export function headroomSentence({ subnet, like, more, limit }: Headroom): string {
  const fits =
    more === 0
      ? `No more clusters like ${like} fit`
      : `${counted(more, "more cluster")} like ${like} ${more === 1 ? "fits" : "fit"}`;
  const what = `${limit.role.slice(0, -1)} ${subnet === undefined ? "pool" : "range"} (${limit.cidr})`;
  return `${fits}${subnet === undefined ? "" : ` in ${subnet}`}: the ${what} ${more === 0 ? "is full" : "runs out first"}.`;
}

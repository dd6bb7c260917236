import { addressesAtPeak, type Figures, figuresOf } from "../../../addresses/capacity.ts";
import { type Cidr, prefixFor, sizeOf } from "../../../addresses/cidr.ts";
import type { RangeRole } from "../../../addresses/report.ts";
import { sum } from "../../../base/collections.ts";
import type { ClusterLoad, Range } from "./model.ts";

/** A primary range loses its first two and its last two addresses. */
const keptByVpc = 4;
/** Internal load balancers take node addresses too, and the fleet file does not know of them. */
const spareForLoadBalancers = 4;

/** The prefixes that VPC and GKE accept. */
export const prefixLimits: Record<RangeRole, { widest: number; narrowest: number }> = {
  nodes: { widest: 9, narrowest: 29 },
  pods: { widest: 9, narrowest: 24 },
  services: { widest: 16, narrowest: 28 },
  controlPlane: { widest: 28, narrowest: 28 },
  proxy: { widest: 4, narrowest: 26 },
};

export function endpointsOf(loads: readonly ClusterLoad[]): number {
  return sum(loads, (load) => load.endpoints);
}

/** The addresses that nodes can have. */
export function usableIn({ role, loads }: Range, cidr: Cidr): number {
  return sizeOf(cidr) - (role === "nodes" ? keptByVpc + endpointsOf(loads) : 0);
}

export function rangeFigures(range: Range): Figures | undefined {
  const counted = range.role === "nodes" || (range.role === "pods" && range.loads.length > 0);
  return counted && range.cidr ? figuresOf(usableIn(range, range.cidr), range.loads) : undefined;
}

/** The smallest range that GCP accepts and that holds its clusters at peak. */
export function fittingPrefix({ role, loads }: Pick<Range, "role" | "loads">, spare = 0): number {
  const besides = role === "nodes" ? keptByVpc + endpointsOf(loads) + spare : 0;
  return Math.min(prefixLimits[role].narrowest, prefixFor(addressesAtPeak(loads) + besides));
}

/** The size that a range is allocated at. */
export function allocatedPrefix(range: Range): number {
  switch (range.role) {
    case "proxy":
      return 23;
    case "services": {
      // A service range can never change. It holds 1,024 Services, or up to GKE's default of 4,096 for a large cluster.
      const largest = Math.max(0, ...range.subnet.users.map(({ pools }) => sum(pools, (pool) => pool.nodes)));
      return Math.max(20, Math.min(22, prefixFor(largest * 16)));
    }
    default:
      return range.loads.length === 0
        ? 24
        : Math.max(prefixLimits[range.role].widest, fittingPrefix(range, spareForLoadBalancers));
  }
}

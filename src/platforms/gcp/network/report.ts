import { formatCidr } from "../../../addresses/cidr.ts";
import type { NetworkReport, RangeReport, RangeRole } from "../../../addresses/report.ts";
import { clustersIn, poolRoles, poolsFor, rangesOf, type Subnet, serviceRangeOf, type Vpc } from "./model.ts";
import { rangeFigures } from "./sizing.ts";

const roleOrder: RangeRole[] = ["nodes", "pods", "services", "controlPlane", "proxy"];

export function reportRanges(subnet: Subnet): RangeReport[] {
  const ranges = subnet.ranges.toSorted((one, other) => roleOrder.indexOf(one.role) - roleOrder.indexOf(other.role));
  return ranges.flatMap((range): RangeReport[] => {
    const { role, cidr, name, origin, loads } = range;
    if (!cidr) return [];
    const others = clustersIn(loads, true);
    return [
      {
        network: subnet.vpc.name,
        subnet: subnet.name,
        region: subnet.region,
        role,
        cidr: formatCidr(cidr),
        ...(name !== undefined && { name }),
        origin,
        clusters:
          role === "services"
            ? subnet.users.filter((one) => serviceRangeOf(subnet, one) === name).map(({ cluster }) => cluster)
            : clustersIn(loads),
        ...(others.length > 0 && { others }),
        ...rangeFigures(range),
      },
    ];
  });
}

/** Default pools are shown only where something is allocated from them. */
export function reportNetwork(vpc: Vpc): NetworkReport {
  const allocated = rangesOf(vpc).filter(({ origin }) => origin === "allocated");
  const used = new Set(allocated.map(poolsFor));
  return {
    name: vpc.name,
    pools: poolRoles
      .filter((role) => vpc.spec?.pools[role] || used.has(vpc.pools[role]))
      .flatMap((role) => vpc.pools[role].map((pool) => ({ role, cidr: formatCidr(pool) }))),
    reserved: vpc.obstacles.map(({ name, cidr }) => ({ name, cidr: formatCidr(cidr) })),
  };
}

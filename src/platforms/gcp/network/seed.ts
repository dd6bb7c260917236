import { formatCidr } from "../../../addresses/cidr.ts";
import { type Fleet, sectionsOf } from "../../../spec/fleet.ts";
import { gcpSections } from "../schema.ts";
import { allocateRanges } from "./allocation.ts";
import { assignSubnets } from "./assign-subnets.ts";
import type { NetworkDemand } from "./demand.ts";
import { grantsFor, memberOf } from "./grants.ts";
import { rangesOf, type Subnet, type Vpc } from "./model.ts";

/** Makes up the ranges of existing subnets that the file does not give: large enough, and clear of the others. */
function inventRanges(vpc: Vpc): void {
  for (const range of rangesOf(vpc)) {
    range.origin = range.subnet.existing && !range.cidr ? "allocated" : "written";
  }
  allocateRanges(vpc);
}

function seedSubnet({ vpc, name, region, proxy, ranges }: Subnet): object[] {
  const [primary, ...rest] = ranges.flatMap(({ name, cidr }) => (cidr ? [{ name, cidr: formatCidr(cidr) }] : []));
  const secondaryRanges = rest.filter((range) => range.name !== undefined);
  return primary
    ? [{ project: vpc.project, network: vpc.name, region, name, cidr: primary.cidr, secondaryRanges, proxy }]
    : [];
}

/** For the sandbox: the networks that the file marks as `existing`, as their owners would have set them up. */
export function seedNetworks(
  fleet: Fleet,
  demands: readonly NetworkDemand[],
): Record<"networks" | "subnets" | "grants", object[]> {
  const project = sectionsOf(fleet, gcpSections).gcp?.project ?? "";
  const vpcs = assignSubnets(fleet, demands, {}).vpcs.filter(({ existing }) => existing);
  for (const vpc of vpcs) inventRanges(vpc);
  return {
    networks: vpcs.map((vpc) => ({
      project: vpc.project,
      name: vpc.name,
      serviceProjects: vpc.shared ? [project] : [],
    })),
    subnets: vpcs.flatMap(({ subnets }) => subnets.filter(({ existing }) => existing).flatMap(seedSubnet)),
    grants: vpcs.flatMap((vpc) =>
      (vpc.manage.includes("iam") ? [] : grantsFor(vpc)).map(({ role, agent, subnet }) => ({
        project: vpc.project,
        ...(subnet?.existing && { subnet: { region: subnet.region, name: subnet.name } }),
        role,
        member: memberOf(agent, `{number:${project}}`),
      })),
    ),
  };
}

import { type Choices, mergeChoices } from "../../../addresses/choices.ts";
import { formatCidr } from "../../../addresses/cidr.ts";
import { type LiveNetworks, subnetId } from "./live.ts";
import { adoptedKind, rangeOf, subnetKind, type Vpc } from "./model.ts";

/**
 * Adds the choices that keep these live clusters where they are, for those whose subnet or range names are not the
 * ones that the layout would give them. A cluster in another network, or in another `subnet` than it names, gets none.
 */
export function adoptRanges(
  choices: Choices,
  layout: { vpcs: readonly Vpc[] },
  clusters: readonly string[],
  live: LiveNetworks,
): Choices {
  const adopted: Choices[string] = {};
  const subnets: Choices[string] = {};
  const wanted = new Map(
    live.clusters.filter(({ ours, name }) => ours && clusters.includes(name)).map((one) => [one.name, one]),
  );
  const standing = new Map(live.subnets.map((one) => [subnetId(one.project, one), one]));
  for (const subnet of layout.vpcs.flatMap((vpc) => vpc.subnets)) {
    for (const user of subnet.users) {
      const { subnet: id = "", podRange, serviceRange } = wanted.get(user.cluster) ?? {};
      const home = standing.get(id);
      if (!home || !podRange || home.network !== subnet.vpc.name || home.name !== (user.subnet ?? home.name)) continue;
      const usual = rangeOf(subnet, "pods")?.name === podRange && rangeOf(subnet, "services")?.name === serviceRange;
      if (usual && home.name === subnet.name) continue;
      const names = { pods: podRange, ...(serviceRange !== undefined && { services: serviceRange }) };
      const key = `${home.network}/${home.name}`;
      const fields: Record<string, string> = { ...subnets[key], nodes: formatCidr(home.primary) };
      for (const [role, name] of Object.entries(names)) {
        const cidr = home.secondary.get(name);
        if (cidr) fields[`${role}/${name}`] = formatCidr(cidr);
      }
      adopted[`${home.network}/${user.cluster}`] = { subnet: home.name, ...names };
      subnets[key] = fields;
    }
  }
  return Object.keys(adopted).length > 0
    ? mergeChoices(choices, { [adoptedKind]: adopted, [subnetKind]: subnets })
    : choices;
}

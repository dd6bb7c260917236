import type { Choices } from "../../../addresses/choices.ts";
import { formatCidr } from "../../../addresses/cidr.ts";
import type { LiveNetworks } from "./live.ts";
import { adoptedKind, keyOf, subnetKind, type Vpc } from "./model.ts";

function keeping(
  kind: string,
  owners: Choices[string],
  stays: (key: string, field: string, value: string) => boolean,
): Choices {
  const kept = Object.entries(owners).flatMap(([key, fields]) => {
    const rest = Object.entries(fields).filter(([field, value]) => stays(key, field, value));
    return rest.length > 0 ? [[key, Object.fromEntries(rest)] as const] : [];
  });
  return kept.length > 0 ? { [kind]: Object.fromEntries(kept) } : {};
}

/**
 * Drops each chosen range that the layout does not want and the cloud no longer has, so that it can be allocated again.
 * Without a layout, as after a destroy, nothing is wanted.
 */
export function releaseChoices(
  choices: Choices,
  layout: { vpcs: readonly Vpc[] } | undefined,
  live: LiveNetworks,
): Choices {
  const { [subnetKind]: locked = {}, [adoptedKind]: adopted = {}, ...others } = choices;
  const subnets = layout?.vpcs.flatMap((vpc) => vpc.subnets) ?? [];
  const wanted = new Set(subnets.flatMap((subnet) => subnet.ranges.map(({ field }) => `${keyOf(subnet)} ${field}`)));
  // Another team's subnet outlives the cluster that was adopted in it, and each survey finds it anyway.
  const own = live.subnets.filter(({ ours, network }) => ours || !live.access.has(network));
  const standing = new Set(
    own.flatMap(({ network, name, primary, secondary }) =>
      [primary, ...secondary.values()].map((cidr) => `${network}/${name} ${formatCidr(cidr)}`),
    ),
  );
  const running = new Set(live.clusters.filter(({ ours }) => ours).map(({ name }) => name));
  const staying = new Set(
    subnets.flatMap(({ vpc, users }) =>
      users.filter(({ ranges }) => ranges).map(({ cluster }) => `${vpc.name}/${cluster}`),
    ),
  );
  return {
    ...others,
    ...keeping(
      subnetKind,
      locked,
      (key, field, cidr) => wanted.has(`${key} ${field}`) || standing.has(`${key} ${cidr}`),
    ),
    ...keeping(adoptedKind, adopted, (key) => staying.has(key) || running.has(key.slice(key.indexOf("/") + 1))),
  };
}

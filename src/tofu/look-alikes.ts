import { groupBy } from "../base/collections.ts";
import { blockOf } from "./configuration.ts";
import type { PlannedChange } from "./plan-file.ts";
import { addressOf, type Resource } from "./resource.ts";

function shapeOf(resource: Resource): string {
  const { type, cluster } = resource;
  const text = JSON.stringify(blockOf(resource).json);
  return JSON.stringify([type, cluster === undefined ? addressOf(resource) : text.split(cluster)]);
}

/**
 * The addresses of those resources that differ from another only in their cluster's name. Of each kind, the one with the
 * longest name is left out, since the provider would be the first to refuse that one.
 */
export function lookAlikesAmong(resources: readonly Resource[]): Set<string> {
  const longestFirst = resources.toSorted((one, other) => other.name.length - one.name.length);
  return new Set(groupBy(longestFirst, shapeOf).flatMap(([, ...others]) => others.map(addressOf)));
}

/** Adds a creation for each of these addresses that the plan did not come across. */
export function withCreations(changes: readonly PlannedChange[], addresses: ReadonlySet<string>): PlannedChange[] {
  const planned = new Set(changes.map(({ address }) => address));
  const creations = [...addresses]
    .filter((address) => !planned.has(address))
    .map((address): PlannedChange => ({ address, action: "create", tainted: false }));
  return [...changes, ...creations].sort((one, other) => (one.address < other.address ? -1 : 1));
}

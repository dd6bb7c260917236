import { control } from "../frame/controls.ts";
import { computeResources } from "./compute/collection.ts";
import { isApex, recordPath, recordSets } from "./dns/records.ts";
import { zones } from "./dns/zones.ts";
import { clusters, poolPath } from "./gke/model.ts";
import { accounts } from "./iam/members.ts";
import { policies, policyOf } from "./iam/policy.ts";
import { buckets } from "./storage/buckets.ts";
import { objects } from "./storage/objects.ts";

/** The sorted paths of all that exists, and one line per grant. Projects are left out, since none is ever deleted. */
export const inventoryControl = control("GET", "gcp/resources", (call) => {
  const { world } = call;
  const grantsOn = (resource: string): string[] =>
    (policyOf(call, resource).bindings ?? []).flatMap(({ role, members }) =>
      members.map((member) => `${resource} ${role} ${member}`),
    );
  const recordsIn = (zone: string): string[] =>
    recordSets(world)
      .list(`${zone}/`)
      .filter((set) => !isApex(zones(world).peek(zone)?.dnsName ?? "", set))
      .map((set) => recordPath(zone, set));
  return [
    ...computeResources(world).keys(),
    ...clusters(world)
      .list()
      .flatMap((row) => [row.path, ...row.cluster.nodePools.map(({ name }) => poolPath(row, name))]),
    ...accounts(world)
      .list()
      .map(({ name }) => name),
    ...policies(world).keys().flatMap(grantsOn),
    ...zones(world)
      .keys()
      .flatMap((path) => [path, ...recordsIn(path)]),
    ...buckets(world)
      .keys()
      .map((name) => `buckets/${name}`),
    ...objects(world)
      .keys()
      .map((key) => `buckets/${key}`),
  ].sort();
});

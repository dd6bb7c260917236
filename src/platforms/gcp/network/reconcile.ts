import { type Cidr, compareCidrs, contains, formatCidr } from "../../../addresses/cidr.ts";
import { Space } from "../../../addresses/space.ts";
import { type Diagnostic, error, warning } from "../../../diagnostics/diagnostic.ts";
import { hintAmong, listNames } from "../../../spec/names.ts";
import { pathText } from "../../../spec/wording.ts";
import { secondProxy } from "./declaration-rules.ts";
import { addRange, namedRange } from "./declared.ts";
import { type LiveNetworks, type LiveSubnet, type LiveTenant, subnetId } from "./live.ts";
import { describeRange, placeOf, type Range, rangeOf, type Subnet, type Vpc } from "./model.ts";
import { fittingPrefix } from "./sizing.ts";

function same(one: Cidr | undefined, other: Cidr | undefined): boolean {
  return one !== undefined && other !== undefined && compareCidrs(one, other) === 0;
}

function liveRangeOf({ role, name }: Range, twin: LiveSubnet): Cidr | undefined {
  if (role === "controlPlane") return undefined;
  return name === undefined ? twin.primary : twin.secondary.get(name);
}

function* lookUp(subnet: Subnet, twin: LiveSubnet | undefined, all: readonly LiveSubnet[]): Generator<Diagnostic> {
  const { name, vpc, region, at } = subnet;
  if (!twin) {
    const elsewhere = all.find((other) => other.name === name);
    const names = all.filter((other) => other.region === region).map((other) => other.name);
    const hint = names.length > 0 ? hintAmong(name, names) : "ask the network's owner for it";
    const message = `${vpc.name} in ${vpc.project} has no subnet ${name} in ${region}`;
    yield error("existing-not-found", message, { at, hint: elsewhere ? `it is in ${elsewhere.region}` : hint });
    return;
  }
  for (const range of subnet.ranges.filter(({ role }) => role !== "controlPlane")) {
    const cidr = liveRangeOf(range, twin);
    const names = [...twin.secondary.keys()];
    if (!cidr) {
      const hint = names.length > 0 ? hintAmong(range.name ?? "", names) : "ask the subnet's owner to add it";
      yield error("existing-not-found", `${name} has no secondary range ${range.name}`, { at: placeOf(range), hint });
    } else if (range.written && !same(cidr, range.written)) {
      const message = `${describeRange(range)} is ${formatCidr(cidr)}, not ${formatCidr(range.written)}`;
      yield error("existing-differs", message, { at: range.at, hint: `use ${formatCidr(cidr)}, or leave it out` });
    }
    Object.assign(range, { cidr, live: cidr !== undefined });
  }
}

/** The subnet stays, so its secondary ranges can only be added to or taken from, and not both in one call. */
function* checkSecondaryChanges(subnet: Subnet, twin: LiveSubnet): Generator<Diagnostic> {
  const keep = (name: string, cidr: Cidr): string =>
    `set ${pathText([...subnet.vpc.at, "subnets", subnet.name, "podRanges", name])} to ${formatCidr(cidr)}`;
  const secondary = subnet.ranges.filter(({ name }) => name !== undefined);
  for (const range of secondary) {
    const cidr = liveRangeOf(range, twin);
    if (!cidr || same(cidr, range.cidr)) continue;
    yield error(
      "range-fixed",
      `${describeRange(range)} exists as ${formatCidr(cidr)}, and a secondary range can't be changed`,
      {
        at: range.at,
        notes: [
          `to replace the clusters that use it, give the new range another name and ${keep(range.name ?? "", cidr)}`,
        ],
        hint: `use ${formatCidr(cidr)}${range.role === "pods" ? ", and put further nodes in a new pool with a `podRange`" : ""}`,
      },
    );
  }
  const added = secondary.find(({ name }) => !twin.secondary.has(name ?? ""));
  const dropped = [...twin.secondary].filter(([name]) => !secondary.some((range) => range.name === name));
  if (!added || dropped.length === 0) return;
  const message = `${subnet.name} can't gain ${added.name} and lose ${listNames(dropped.map(([name]) => name))} in one change`;
  const hint = `${dropped.map(([name, cidr]) => keep(name, cidr)).join(" and ")} for this apply, and delete it afterwards`;
  yield error("range-fixed", message, { at: placeOf(added), hint });
}

function* checkPrimaryChange(primary: Range, twin: LiveSubnet): Generator<Diagnostic> {
  const { cidr, subnet } = primary;
  if (!cidr || same(cidr, twin.primary)) return;
  const change = `from ${formatCidr(twin.primary)} to ${formatCidr(cidr)}`;
  if (!contains(cidr, twin.primary)) {
    const hint = `to keep them, use ${formatCidr(twin.primary)} or a range that holds it`;
    const message = `changing ${describeRange(primary)} ${change} replaces the subnet and every cluster in it`;
    yield warning("range-moved", message, { at: primary.at, hint });
  } else if (subnet.users.length > 0) {
    yield warning(
      "range-widened",
      `${describeRange(primary)} grows ${change}, and GKE does not widen its firewall rules`,
      {
        at: primary.at,
        hint: `after the apply, give each cluster's gke-CLUSTER-HASH-vms rule the source range ${formatCidr(cidr)}`,
      },
    );
  }
}

/** Someone else's cluster in our subnet may have brought ranges of its own, which can't be taken from it. */
function keepOthersRanges(subnet: Subnet, twin: LiveSubnet, users: readonly LiveTenant[]): void {
  for (const { podRange, serviceRange, pools } of users.filter(({ ours }) => !ours)) {
    for (const name of [podRange, serviceRange, ...pools.map((pool) => pool.podRange)]) {
      const cidr = twin.secondary.get(name ?? "");
      if (!name || !cidr || subnet.ranges.some((range) => range.name === name)) continue;
      Object.assign(namedRange(subnet, name === serviceRange ? "services" : "pods", name), {
        cidr,
        origin: "existing",
      });
    }
  }
}

/** What exists wins over the lock file, so that no lost or edited line renumbers a cluster. */
function* takeOver(subnet: Subnet, twin: LiveSubnet, users: readonly LiveTenant[]): Generator<Diagnostic> {
  const services = rangeOf(subnet, "services");
  const implied = !subnet.vpc.spec?.subnets[subnet.name]?.services;
  if (services && implied && users.some(({ ours, serviceRange }) => ours && serviceRange === undefined)) {
    subnet.ranges = subnet.ranges.filter((range) => range !== services);
  } else if (!services && users.some(({ ours, serviceRange }) => ours && serviceRange === "services")) {
    addRange(subnet, "services", { name: "services" });
  }
  keepOthersRanges(subnet, twin, users);
  for (const range of subnet.ranges) {
    const cidr = liveRangeOf(range, twin);
    if (cidr && range.origin === "allocated") {
      if (range.cidr && !same(cidr, range.cidr)) {
        const message = `${describeRange(range)} exists as ${formatCidr(cidr)}, and the lock file has ${formatCidr(range.cidr)}`;
        yield warning("lock-differs", message, {
          at: subnet.at,
          hint: "what exists is kept; commit the lock file after the next apply",
        });
      }
      range.cidr = cidr;
    }
    range.live = same(cidr, range.cidr);
  }
  const [primary] = subnet.ranges;
  if (!primary?.cidr || twin.region !== subnet.region) return;
  yield* checkPrimaryChange(primary, twin);
  if (contains(primary.cidr, twin.primary)) yield* checkSecondaryChanges(subnet, twin);
}

function countOthers(subnet: Subnet, users: readonly LiveTenant[]): void {
  for (const { ours, name, project, pools, podRange, endpointInSubnet } of users) {
    if (ours) continue;
    const other = { cluster: `${project}/${name}`, foreign: true, endpoints: 0 };
    subnet.ranges[0]?.loads.push({ ...other, nodes: 0, surge: 0, block: 1, endpoints: Number(endpointInSubnet) });
    for (const pool of pools) {
      subnet.ranges[0]?.loads.push({ ...other, ...pool, block: 1 });
      subnet.ranges
        .find((range) => range.name === (pool.podRange ?? podRange) && range.role === "pods")
        ?.loads.push({ ...other, ...pool });
    }
  }
}

/** A range that was chosen but never built is chosen again if it is taken by now, or has become too small. */
function* giveWay(vpc: Vpc, standing: readonly Cidr[]): Generator<Diagnostic> {
  const ranges = vpc.subnets.flatMap((subnet) => subnet.ranges);
  const free = new Space([
    ...standing,
    ...vpc.obstacles.map(({ cidr }) => cidr),
    ...ranges.flatMap(({ written }) => written ?? []),
  ]);
  for (const range of ranges) {
    if (range.origin !== "allocated" || range.live || !range.cidr) continue;
    const small = range.cidr.prefix > fittingPrefix(range);
    if (!small && free.isFree(range.cidr)) continue;
    const fault = small ? "no longer holds its peak" : "has been taken since it was chosen";
    yield warning(
      "lock-differs",
      `${describeRange(range)} is not built yet, and its ${formatCidr(range.cidr)} ${fault}`,
      {
        at: placeOf(range),
        hint: "it gets another; commit the lock file after the next apply",
      },
    );
    range.cidr = undefined;
  }
}

/** Holds a network of the file against what exists in it. */
export function* reconcile(vpc: Vpc, live: LiveNetworks): Generator<Diagnostic> {
  if (live.access.get(vpc.name)?.exists === false) return;
  const all = live.subnets.filter(({ project, network }) => project === vpc.project && network === vpc.name);
  const byId = new Map(all.map((one) => [subnetId(vpc.project, one), one]));
  const ours = new Map(all.filter((one) => one.ours).map((one) => [one.name, one]));
  const users = new Map<string, LiveTenant[]>();
  for (const cluster of live.clusters) users.set(cluster.subnet, [...(users.get(cluster.subnet) ?? []), cluster]);

  const accounted = new Set<Cidr | undefined>();
  const twins = new Set<LiveSubnet | undefined>();
  for (const subnet of vpc.subnets) {
    if (!subnet.anchored && !byId.has(subnetId(vpc.project, subnet))) {
      subnet.region = all.find(({ name }) => name === subnet.name)?.region ?? subnet.region;
    }
    const id = subnetId(vpc.project, subnet);
    const twin = byId.get(id) ?? (subnet.existing ? undefined : ours.get(subnet.name));
    if (subnet.existing) yield* lookUp(subnet, twin, all);
    else if (twin) yield* takeOver(subnet, twin, users.get(id) ?? []);
    else if (subnet.proxy) {
      const first = all.find(({ proxy, region }) => proxy && region === subnet.region);
      if (first)
        yield secondProxy(
          subnet,
          first.name,
          `declare ${first.name} in its place${first.ours ? "" : ", with `existing: true`"}`,
        );
    }
    countOthers(subnet, users.get(id) ?? []);
    twins.add(twin);
    for (const range of subnet.ranges) accounted.add(twin && range.live ? liveRangeOf(range, twin) : undefined);
  }

  // GKE makes a subnet of a control-plane range.
  const controlPlanes = new Set(
    live.clusters.flatMap(({ ours, controlPlaneCidr }) => (ours && controlPlaneCidr) || []),
  );
  const wanted = new Set(vpc.subnets.flatMap(({ users }) => users.map(({ controlPlaneCidr }) => controlPlaneCidr)));
  const standing: Cidr[] = [];
  for (const one of all) {
    for (const [label, cidr] of [["", one.primary] as const, ...one.secondary]) {
      standing.push(cidr);
      const ownPlane = controlPlanes.has(formatCidr(cidr));
      if (accounted.has(cidr) || (ownPlane && wanted.has(formatCidr(cidr)))) continue;
      const name = label ? `${one.name}/${label}` : one.name;
      const kind = one.ours || ownPlane ? "leaving" : "foreign";
      vpc.obstacles.push({ kind, name, cidr, subnet: twins.has(one) ? one.name : undefined });
    }
  }
  yield* giveWay(vpc, standing);
}

import { readCidr } from "../../../../addresses/cidr.ts";
import { groupsByKey, sum } from "../../../../base/collections.ts";
import { figure } from "../../../../base/numbers.ts";
import { type Diagnostic, error, type Path, warning } from "../../../../diagnostics/diagnostic.ts";
import { gibibyte } from "../../../../spec/fields.ts";
import { type Cluster, clustersOf, type Fleet, sectionsOf } from "../../../../spec/fleet.ts";
import { markLabels } from "../../mark.ts";
import { derivedName, regionOf } from "../../names.ts";
import type { PoolDemand } from "../../network/demand.ts";
import { checkLocation } from "../../network/locations.ts";
import { gcpSections } from "../../schema.ts";
import type { GkePool } from "../pool-schema.ts";
import { type GkeSpec, gkeCluster } from "../schema.ts";
import { valueAt } from "../settings/paths.ts";
import { locationOf, poolDemand } from "./demands.ts";

const clustersInLocation = 100;

function* checkList(zones: readonly string[] | undefined, region: string, at: Path): Generator<Diagnostic> {
  for (const [index, zone] of zones?.entries() ?? []) {
    const place = [...at, "zones", index];
    if (regionOf(zone) !== region) {
      yield error("region-mismatch", `${zone} is not in the cluster's region, ${region}`, {
        at: place,
        hint: `use a zone of ${region}, or change the cluster's location`,
      });
    } else if (zones?.indexOf(zone) !== index) {
      yield error("zones-invalid", `${zone} is listed twice`, { at: place, hint: "delete one" });
    } else {
      yield* checkLocation(zone, place).filter(({ severity }) => severity === "error");
    }
  }
}

function* checkZones({ name, spec }: Cluster<GkeSpec>, location: string): Generator<Diagnostic> {
  const at = ["clusters", name];
  const region = regionOf(location);
  if (spec.location) yield* checkLocation(location, [...at, "location"]);
  yield* checkList(spec.zones, region, at);
  if (location !== region && spec.zones && !spec.zones.includes(location)) {
    const message = `zones lists every zone that nodes run in, and a zonal cluster always has nodes in its own, ${location}`;
    yield error("zones-invalid", message, { at: [...at, "zones"], hint: `add ${location}` });
  }
  for (const [label, pool] of Object.entries(spec.nodePools))
    yield* checkList(pool.zones, region, [...at, "nodePools", label]);
}

function* checkClusterCounts(fleet: Fleet, clusters: readonly Cluster<GkeSpec>[]): Generator<Diagnostic> {
  for (const [location, group] of groupsByKey(clusters, ({ spec }) => locationOf(fleet, spec))) {
    if (group.length <= clustersInLocation) continue;
    const message = `${group.length} clusters are in ${location}, and a project's quota there is ${clustersInLocation} unless it was raised`;
    yield warning("cluster-quota", message, {
      at: ["clusters", (group.at(-1) ?? group[0]).name, "location"],
      hint: "spread them over more locations, or ask Google for a higher quota",
    });
  }
}

/** The ends of standard and of extended support by minor version, from GKE's release schedule of 2026-10-15. */
const support: Record<number, [standard: string, extended: string]> = {
  30: ["2025-09-30", "2026-07-30"],
  31: ["2026-01-16", "2026-10-22"],
  32: ["2026-04-27", "2027-02-11"],
  33: ["2026-08-12", "2027-06-12"],
  34: ["2027-01-25", "2027-11-25"],
  35: ["2027-04-11", "2028-02-11"],
  36: ["2027-08-09", "2028-06-09"],
};
const oldest = 30;
const newest = 37;

/** Only GKE knows what it offers today, so all but a malformed version is a warning here, and `plan` decides. */
function checkVersion({ version, channel }: GkeSpec, at: Path, today: string): Diagnostic[] {
  if (version === undefined || version === "latest" || version === "-") return [];
  const [, digits, patch] = /^1\.(\d+)(\.\d+(?:-gke\.\d+)?)?$/.exec(version) ?? [];
  const current = Object.entries(support).find(([, [standard]]) => standard >= today)?.[0] ?? newest;
  const advice = `use 1.${current} or later, or leave it out and take the channel's default`;
  if (digits === undefined) {
    const hint = `write a minor version such as 1.${current}, a patch such as 1.${current}.2-gke.100, or latest`;
    return [error("version-invalid", `${version} is not a GKE version`, { at, hint })];
  }
  const minor = Number(digits);
  const [standard = "", extended = ""] = support[minor] ?? [];
  if (minor < oldest || (extended && extended < today)) {
    return [
      warning("version-retired", `GKE no longer offers 1.${minor}, so it would refuse ${version} for a new cluster`, {
        at,
        hint: advice,
      }),
    ];
  }
  if (standard && standard < today && channel !== "extended") {
    const message = `standard support for 1.${minor} ended on ${standard}, and only the extended channel still offers it`;
    return [warning("version-retired", message, { at, hint: `${advice}; or set \`channel: extended\`` })];
  }
  if (minor > newest) {
    const hint = "`plan` asks GKE whether it exists";
    return [warning("version-unknown", `1.${minor} is newer than any version that this Keelyard knows`, { at, hint })];
  }
  if (patch === undefined) return [];
  const message = `GKE withdraws patches such as ${version} within months, and then refuses them for a new cluster`;
  return [warning("version-pinned", message, { at, hint: `use 1.${minor}` })];
}

const mostInZone = 1000;
const mostWithoutConditions = 5000;

function* checkPool(pool: GkePool, { name, nodes, zones }: PoolDemand, at: Path): Generator<Diagnostic> {
  if (nodes > mostInZone * zones) {
    const message = `${name} may reach ${figure(Math.ceil(nodes / zones))} nodes in a zone, and GKE allows a pool ${figure(mostInZone)}`;
    yield error("pool-too-large", message, {
      at: [...at, "nodesPerZone"],
      hint: "split it into several pools, or spread it over more zones",
    });
  }
  if (pool.disk.size < 10 * gibibyte) {
    yield error("disk-too-small", "a node's boot disk must have 10G at least", {
      at: [...at, "disk", "size"],
      hint: "use 10G or more; the default is 100G",
    });
  }
  const { strategy, maxSurge, maxUnavailable } = pool.upgrade;
  if (strategy === "surge" && maxSurge + maxUnavailable === 0) {
    const message = `with maxSurge and maxUnavailable both 0, no node of ${name} could ever be upgraded`;
    yield error("upgrade-impossible", message, { at: [...at, "upgrade"], hint: "set one of them to 1" });
  }
}

function* checkPools(cluster: Cluster<GkeSpec>, location: string): Generator<Diagnostic> {
  const at = ["clusters", cluster.name, "nodePools"];
  const pools = Object.entries(cluster.spec.nodePools).map(([name, pool]) => ({
    pool,
    demand: poolDemand(cluster, location, name, pool),
  }));
  for (const { pool, demand } of pools) yield* checkPool(pool, demand, [...at, demand.name]);
  const nodes = sum(pools, ({ demand }) => demand.nodes);
  if (pools.length === 0) {
    yield error("no-node-pool", `${cluster.name} has no node pool`, {
      at,
      hint: "add one, such as `default: { nodesPerZone: 1 }`",
    });
  } else if (nodes > mostWithoutConditions) {
    const message = `${cluster.name} may reach ${figure(nodes)} nodes, and above ${figure(mostWithoutConditions)} GKE sets further conditions`;
    yield warning("cluster-very-large", message, { at, hint: "read GKE's quotas and limits, or split the cluster" });
  }
}

const longestName = 40;
const mostLabels = 64 - Object.keys(markLabels({ fleet: "", environment: "", id: "" })).length;

function* checkNames({ name, spec }: Cluster<GkeSpec>): Generator<Diagnostic> {
  const at = ["clusters", name];
  if (name.length > longestName) {
    const message = `a GKE cluster's name has at most ${longestName} characters, and ${name} has ${name.length}`;
    yield error("invalid-name", message, { at, hint: `choose another, such as ${derivedName([name], longestName)}` });
  }
  const labels = Object.keys(spec.labels).length;
  if (labels > mostLabels) {
    const message = `${name} has ${labels} labels, and GKE's 64 leave room for ${mostLabels} beside Keelyard's mark`;
    yield error("too-many-labels", message, { at: [...at, "labels"], hint: `delete ${labels - mostLabels}` });
  }
}

function* checkCidr(text: string, subject: string, at: Path): Generator<Diagnostic> {
  const { problem } = readCidr(text);
  if (problem) yield error("invalid-value", `${subject} ${problem}`, { at });
}

function* checkRanges({ name, spec }: Cluster<GkeSpec>): Generator<Diagnostic> {
  const at = ["clusters", name];
  const { authorizedNetworks = [] } = spec;
  for (const [key, text] of Array.isArray(authorizedNetworks)
    ? authorizedNetworks.entries()
    : Object.entries(authorizedNetworks)) {
    yield* checkCidr(text, "an authorized network", [...at, "authorizedNetworks", key]);
  }
  const controlPlane = spec.private?.controlPlaneCidr;
  if (controlPlane === undefined) return;
  const place = [...at, "private", "controlPlaneCidr"];
  yield* checkCidr(controlPlane, "controlPlaneCidr", place);
  if (valueAt(spec.overrides, "private_cluster_config.private_endpoint_subnetwork")) {
    const message = "a control plane has a range of its own or lies in private_endpoint_subnetwork, not both";
    yield error("invalid-value", message, { at: place, hint: "delete one of them" });
  }
}

/** Arguments from which GKE takes addresses, with the key of the fleet file that sets each. */
const plannedArguments = {
  cluster: {
    node_locations: "zones",
    default_max_pods_per_node: "maxPodsPerNode",
    cluster_ipv4_cidr: "the subnet's pods",
    "ip_allocation_policy.cluster_ipv4_cidr_block": "the subnet's pods",
    "ip_allocation_policy.cluster_secondary_range_name": "the subnet's pods",
    "ip_allocation_policy.services_ipv4_cidr_block": "the subnet's services",
    "ip_allocation_policy.services_secondary_range_name": "the subnet's services",
    "private_cluster_config.master_ipv4_cidr_block": "private.controlPlaneCidr",
  },
  pool: {
    node_count: "nodesPerZone",
    node_locations: "zones",
    max_pods_per_node: "maxPodsPerNode",
    "autoscaling.max_node_count": "nodesPerZone.max",
    "network_config.pod_range": "podRange",
    "network_config.pod_ipv4_cidr_block": "podRange",
  },
};

function* checkPlannedArguments(overrides: unknown, planned: Record<string, string>, at: Path): Generator<Diagnostic> {
  for (const [argument, key] of Object.entries(planned)) {
    if (valueAt(overrides, argument) === undefined) continue;
    yield error("override-unplanned", `overriding ${argument} would bypass the address plan`, {
      at: [...at, "overrides", ...argument.split(".")],
      hint: `use ${key}`,
    });
  }
}

function* checkCluster(cluster: Cluster<GkeSpec>, location: string, today: string): Generator<Diagnostic> {
  const { name, spec } = cluster;
  yield* checkNames(cluster);
  yield* checkZones(cluster, location);
  yield* checkRanges(cluster);
  yield* checkVersion(spec, ["clusters", name, "version"], today);
  yield* checkPools(cluster, location);
  yield* checkPlannedArguments(spec.overrides, plannedArguments.cluster, ["clusters", name]);
  for (const [label, pool] of Object.entries(spec.nodePools)) {
    yield* checkPlannedArguments(pool.overrides, plannedArguments.pool, ["clusters", name, "nodePools", label]);
  }
}

/** Checks the rules of GKE that need neither the cloud nor the address plan. `now` tells which versions have support. */
export function checkGke(fleet: Fleet, now = new Date()): Diagnostic[] {
  const { gcp } = sectionsOf(fleet, gcpSections);
  const clusters = clustersOf(fleet, gkeCluster);
  if (!gcp || clusters.length === 0) return [];
  const today = now.toISOString().slice(0, 10);
  return [
    ...checkLocation(gcp.region, ["gcp", "region"]),
    ...clusters.flatMap((cluster) => [...checkCluster(cluster, locationOf(fleet, cluster.spec), today)]),
    ...checkClusterCounts(fleet, clusters),
  ];
}

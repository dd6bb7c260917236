import { readCidr } from "../../../../addresses/cidr.ts";
import { type Diagnostic, error, type Path } from "../../../../diagnostics/diagnostic.ts";
import { type Cluster, clustersOf, type Fleet, sectionsOf } from "../../../../spec/fleet.ts";
import { markLabels } from "../../mark.ts";
import { derivedName } from "../../names.ts";
import { checkLocation } from "../../network/locations.ts";
import { gcpSections } from "../../schema.ts";
import { type GkeSpec, gkeCluster } from "../schema.ts";
import { valueAt } from "../settings/paths.ts";
import { locationOf } from "./demands.ts";
import { checkPools } from "./pools.ts";
import { checkVersion } from "./versions.ts";
import { checkClusterCounts, checkZones } from "./zones.ts";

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
    ...checkClusterCounts(new Map(clusters.map(({ name, spec }) => [name, locationOf(fleet, spec)]))),
  ];
}

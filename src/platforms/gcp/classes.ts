import type { Change } from "../../engine/change.ts";
import type { Arguments } from "../../tofu/arguments.ts";
import type { Entry } from "../../tofu/ledger.ts";

export const clusterType = "google_container_cluster";
export const poolType = "google_container_node_pool";
export const zoneType = "google_dns_managed_zone";
export const accountType = "google_service_account";

/** They hold no data, no identity and no address that outsiders use. Any type that is not listed is guarded. */
const harmlessTypes = new Set([
  "google_compute_firewall",
  "google_compute_forwarding_rule",
  "google_compute_health_check",
  "google_compute_http_health_check",
  "google_compute_instance_group",
  "google_compute_network",
  "google_compute_region_backend_service",
  "google_compute_router",
  "google_compute_router_nat",
  "google_compute_subnetwork",
  "google_compute_target_pool",
]);

/** They outlast the fleet, since other people's resources may have come to depend on them. */
const abandonedTypes = ["google_project", "google_project_service", "google_compute_shared_vpc_service_project"];

/** The arguments by which a resource is found. None of them holds a secret. */
const identifyingArguments = [
  "account_id",
  "bucket",
  "cluster",
  "location",
  "managed_zone",
  "member",
  "name",
  "network",
  "project",
  "project_id",
  "region",
  "role",
  "router",
  "service",
  "service_account_id",
  "subnetwork",
  "type",
  "zone",
];

export function isAddress({ type }: { type: string }): boolean {
  return type === "google_compute_address" || type === "google_compute_global_address";
}

export function isGrant({ type }: { type: string }): boolean {
  return type.endsWith("_iam_member");
}

/** It goes by the type, so it also holds for what an earlier release put in the ledger. */
export function classify(entry: Entry): Pick<Change, "guard" | "pool" | "harmless"> {
  const { type, name, guard, pool } = entry;
  if (guard !== undefined) return { guard, pool };
  if (type === accountType) return { guard: `account:${name}` };
  if (isAddress(entry)) return { guard: `address:${name}` };
  return { harmless: harmlessTypes.has(type) || isGrant(entry) };
}

/** What the builders would have said of a resource that only the state still knows. */
export function describeFromState(type: string, name: string, attributes: Arguments): Partial<Entry> {
  const present = identifyingArguments.filter((key) => typeof attributes[key] === "string" && attributes[key]);
  const known = Object.fromEntries(present.map((key) => [key, String(attributes[key])]));
  if (type === clusterType) return { known, cluster: name, guard: name };
  if (type === poolType) return { known, cluster: name.split("/")[0], guard: name, pool: true };
  if (type === zoneType) return { known, guard: name };
  const grantsToGoogle = /@(container-engine-robot\.iam|cloudservices)\.gserviceaccount\.com$/.test(known.member ?? "");
  return { known, abandoned: abandonedTypes.includes(type) || grantsToGoogle };
}

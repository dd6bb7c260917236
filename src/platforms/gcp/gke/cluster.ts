import type { Cluster } from "../../../spec/fleet.ts";
import type { Arguments } from "../../../tofu/arguments.ts";
import { type Resource, resource } from "../../../tofu/resource.ts";
import type { BuildInput } from "../build-input.ts";
import { markLabels } from "../mark.ts";
import type { Attachment } from "../network/resources.ts";
import type { GoogleResources } from "../provider.generated.ts";
import type { NodeAccount } from "./accounts.ts";
import { advancedDatapath } from "./defaults.ts";
import { apiComponents, exclusionScopes } from "./operation-keys.ts";
import type { GkeSpec } from "./schema.ts";
import { valueAt } from "./settings/paths.ts";

type Body = GoogleResources["google_container_cluster"];

export const nodeScopes = ["https://www.googleapis.com/auth/cloud-platform"];

type Maintenance = NonNullable<GkeSpec["maintenance"]>;

function maintenanceWindow({ start, hours, days }: Maintenance): Body["maintenance_policy"] {
  if (hours === 4 && !days) return { daily_maintenance_window: { start_time: start } };
  // Only the time of day and the length count; the date is that of the first window.
  const opens = Date.parse(`2024-01-01T${start}:00Z`);
  const timestamp = (time: number): string => new Date(time).toISOString().replace(".000", "");
  const weekdays = days?.map((day) => day.slice(0, 2).toUpperCase());
  return {
    recurring_window: {
      start_time: timestamp(opens),
      end_time: timestamp(opens + hours * 3_600_000),
      recurrence: weekdays ? `FREQ=WEEKLY;BYDAY=${weekdays}` : "FREQ=DAILY",
    },
  };
}

function maintenancePolicy(maintenance: Maintenance): Body["maintenance_policy"] {
  const exclusions = Object.entries(maintenance.exclusions).map(([name, { from, until, stops }]) => ({
    exclusion_name: name,
    start_time: from,
    end_time: until,
    exclusion_options: { scope: exclusionScopes[stops] },
  }));
  return { ...maintenanceWindow(maintenance), maintenance_exclusion: exclusions.length > 0 ? exclusions : undefined };
}

function authorizedNetworks(spec: GkeSpec): Body["master_authorized_networks_config"] {
  const networks = spec.authorizedNetworks;
  const hasAddresses = valueAt(spec.overrides, "control_plane_endpoints_config.ip_endpoints_config.enabled") !== false;
  // GKE takes the public address away only with authorized networks on.
  if (!networks) return spec.publicEndpoint || !hasAddresses ? undefined : {};
  return {
    cidr_blocks: Array.isArray(networks)
      ? networks.map((cidr_block) => ({ cidr_block }))
      : Object.entries(networks).map(([display_name, cidr_block]) => ({ cidr_block, display_name })),
  };
}

/** Autopilot has all three by itself, and the provider refuses two of them there. */
function standardSettingsOf(spec: GkeSpec, project: string): Partial<Body> {
  return {
    default_max_pods_per_node: spec.maxPodsPerNode,
    datapath_provider: spec.dataplane === "v2" ? advancedDatapath : undefined,
    workload_identity_config: spec.workloadIdentity ? { workload_pool: `${project}.svc.id.goog` } : undefined,
  };
}

export function evaluationModeOf({ binaryAuthorization }: GkeSpec): string | undefined {
  if (binaryAuthorization === undefined) return undefined;
  return binaryAuthorization ? "PROJECT_SINGLETON_POLICY_ENFORCE" : "DISABLED";
}

function securitySettingsOf(spec: GkeSpec): Partial<Body> {
  const { secretsKey, rbacGroup } = spec;
  const evaluationMode = evaluationModeOf(spec);
  return {
    database_encryption: secretsKey ? { state: "ENCRYPTED", key_name: secretsKey } : undefined,
    authenticator_groups_config: rbacGroup ? { security_group: rbacGroup } : undefined,
    binary_authorization: evaluationMode ? { evaluation_mode: evaluationMode } : undefined,
  };
}

function reportingSettingsOf({ logging, monitoring, notifyTopic }: GkeSpec): Partial<Body> {
  return {
    logging_config: logging && { enable_components: apiComponents(logging) },
    monitoring_config: monitoring && {
      enable_components: apiComponents(monitoring.components),
      managed_prometheus: { enabled: monitoring.prometheus },
    },
    notification_config: notifyTopic ? { pubsub: { enabled: true, topic: notifyTopic } } : undefined,
  };
}

/** The arguments that follow from the file alone. */
export function clusterSettingsOf(spec: GkeSpec, project: string): Partial<Body> {
  return {
    networking_mode: "VPC_NATIVE",
    ...(spec.mode === "autopilot" ? { enable_autopilot: true } : standardSettingsOf(spec, project)),
    release_channel: { channel: spec.channel === "none" ? "UNSPECIFIED" : spec.channel.toUpperCase() },
    min_master_version: spec.version,
    maintenance_policy: spec.maintenance && maintenancePolicy(spec.maintenance),
    // The provider keeps the live value of what these two blocks leave out, so false is stated.
    private_cluster_config: {
      enable_private_nodes: spec.private !== false,
      enable_private_endpoint: !spec.publicEndpoint,
      master_global_access_config: spec.globalAccess === undefined ? undefined : { enabled: spec.globalAccess },
    },
    control_plane_endpoints_config: { dns_endpoint_config: { allow_external_traffic: spec.dnsEndpoint } },
    master_authorized_networks_config: authorizedNetworks(spec),
    gateway_api_config: spec.addons.ingress?.type === "gateway" ? { channel: "CHANNEL_STANDARD" } : undefined,
    resource_labels: spec.labels,
    ...securitySettingsOf(spec),
    ...reportingSettingsOf(spec),
  };
}

/** What a cluster's resource says of the nodes that it starts with. */
export interface FirstNodes {
  arguments: Arguments;
  ignoreChanges: string[];
}

export function buildCluster(
  { project, mark, region }: BuildInput,
  { name, spec }: Cluster<GkeSpec>,
  attachment: Attachment,
  account: NodeAccount,
  nodes: FirstNodes,
): Resource<"google_container_cluster"> {
  const location = spec.location ?? region;
  const settings = clusterSettingsOf(spec, project.id);
  const isAutopilot = spec.mode === "autopilot";
  const { furtherPodRanges } = attachment;
  return resource({
    type: "google_container_cluster",
    name,
    cluster: name,
    guard: name,
    at: ["clusters", name],
    overrides: spec.overrides,
    body: {
      name,
      project: project.id,
      location,
      // The provider refuses a zonal cluster's own zone here.
      node_locations: spec.zones?.filter((zone) => zone !== location),
      network: attachment.network,
      subnetwork: attachment.subnet,
      ip_allocation_policy: {
        cluster_secondary_range_name: attachment.podRange,
        services_secondary_range_name: attachment.serviceRange,
        additional_pod_ranges_config: furtherPodRanges.length > 0 ? { pod_range_names: furtherPodRanges } : undefined,
      },
      ...settings,
      private_cluster_config: {
        ...settings.private_cluster_config,
        master_ipv4_cidr_block: attachment.controlPlaneCidr,
      },
      resource_labels: { ...spec.labels, ...markLabels(mark) },
      ...nodes.arguments,
      // The provider's protection acts only after the pools are gone, and blocks the repair of a failed creation.
      deletion_protection: false,
    },
    ignoreChanges: ["node_pool", "initial_node_count", ...nodes.ignoreChanges],
    dependsOn: [
      project.api("container"),
      ...attachment.dependsOn,
      ...account.account,
      ...(isAutopilot ? account.grants : []),
    ],
  });
}

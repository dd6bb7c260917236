import { overlaps } from "../../../../engine/change.ts";
import { isWideOpen } from "../../exposure.ts";
import { regionOf } from "../../names.ts";
import { zonesOf } from "../../network/locations.ts";
import type { LiveCluster } from "../api.ts";
import { evaluationModeOf } from "../cluster.ts";
import { apiComponents } from "../operation-keys.ts";
import { controlPlaneCidrOf, type GkeSpec } from "../schema.ts";
import { isEmpty, valueAt } from "./paths.ts";
import { type Context, camelCase, forAdoption, noArguments, type Setting, withoutReset } from "./setting.ts";

/** The zones of a cluster that names none: its own, or any three of its region, so it keeps those that it can. */
export function defaultZones({ location, locations = [] }: LiveCluster): string[] {
  if (regionOf(location) !== location) return [location];
  return [...new Set([...locations.toSorted(), ...zonesOf(location)])].slice(0, 3).sort();
}

function inNetworkConfig(setting: Setting): Setting {
  return { api: `networkConfig.${camelCase(setting.argument)}`, ...setting };
}

function addon(name: string, rest: Partial<Setting> = {}): Setting {
  return { argument: `addons_config.${name}.enabled`, initial: false, ...rest };
}

function componentsOf(kind: "logging" | "monitoring", { cluster }: Context): string[] {
  return (valueAt(cluster, `${kind}Config.componentConfig.enableComponents`) as string[] | undefined) ?? [];
}

function hasAuthorizedNetworks(spec: GkeSpec | undefined): boolean {
  return spec?.authorizedNetworks !== undefined || spec?.publicEndpoint === false;
}

/** Naming who may reach a control plane that admitted nobody by address takes no safeguard away. */
function namesFirstNetworks({ spec, cluster }: Context): boolean {
  const admitsNobody = isEmpty(cluster.masterAuthorizedNetworksConfig?.cidrBlocks);
  const ranges = Object.values(spec?.authorizedNetworks ?? []);
  return admitsNobody && ranges.length > 0 && !ranges.some(isWideOpen);
}

const logs = ["SYSTEM_COMPONENTS", "WORKLOADS"];
const controlPlaneMetrics = ["APISERVER", "SCHEDULER", "CONTROLLER_MANAGER"];

/** As on a new cluster of 1.35. */
const usualMetrics = "SYSTEM_COMPONENTS STORAGE HPA POD DAEMONSET DEPLOYMENT STATEFULSET CADVISOR KUBELET DCGM JOBSET";

/** Each version of GKE turns more of them on, but never those of the control plane. */
function defaultMetrics(context: Context): string[] {
  const metrics = new Set([...usualMetrics.split(" "), ...componentsOf("monitoring", context)]);
  return [...metrics].filter((name) => !controlPlaneMetrics.includes(name));
}

/** The provider makes a cluster without metrics from a `monitoring_config` that lists none, so that is no drift. */
function isMonitoringTurnedOff(value: unknown, { spec }: Context): boolean {
  return isEmpty(value) && spec?.overrides?.monitoring_config === undefined;
}

export const gatewayApi: Setting = inNetworkConfig({
  argument: "gateway_api_config.channel",
  key: {
    name: "addons.ingress",
    read: ({ spec }) => (spec.addons.ingress?.type === "gateway" ? "CHANNEL_STANDARD" : undefined),
  },
  initial: "CHANNEL_DISABLED",
  // It takes the CRDs, and every route with them. The Gateway must go first, or its load balancer would stay.
  update: { desiredGatewayApiConfig: { channel: "CHANNEL_DISABLED" } },
  guarded: true,
});

export const workloadIdentity: Setting = {
  argument: "workload_identity_config.workload_pool",
  key: { name: "workloadIdentity", read: ({ spec }) => spec.workloadIdentity || undefined },
  initial: "",
  putBack: true,
  // Google's order is the pools first, and the provider's is the cluster first.
  update: { desiredWorkloadIdentityConfig: { workloadPool: "" } },
  guarded: true,
};

const ownKeys: Setting[] = [
  gatewayApi,
  workloadIdentity,
  {
    argument: "node_locations",
    key: { name: "zones", read: ({ spec }) => spec.zones },
    api: "locations",
    initial: ({ cluster }) => defaultZones(cluster),
    putBack: true,
    resetWith: ({ cluster }) => ({ node_locations: defaultZones(cluster).filter((zone) => zone !== cluster.location) }),
  },
  {
    argument: "master_authorized_networks_config",
    key: { name: "authorizedNetworks", read: ({ spec }) => hasAuthorizedNetworks(spec) || undefined },
    api: "masterAuthorizedNetworksConfig.enabled",
    initial: false,
    // To the provider, an empty block means on, with no network allowed.
    update: { desiredMasterAuthorizedNetworksConfig: { enabled: false } },
    guarded: true,
  },
  {
    argument: "private_cluster_config.enable_private_nodes",
    key: { name: "private", read: ({ spec }) => spec.private !== false },
    initial: false,
    guarded: true,
  },
  {
    argument: "private_cluster_config.enable_private_endpoint",
    key: { name: "publicEndpoint", read: ({ spec }) => !spec.publicEndpoint },
    initial: false,
    isInitial: (value, context) => !value || namesFirstNetworks(context),
    guarded: true,
  },
  {
    argument: "private_cluster_config.master_ipv4_cidr_block",
    key: {
      name: "private.controlPlaneCidr",
      read: ({ spec }) => controlPlaneCidrOf(spec),
    },
    initial: "",
    fixed: true,
  },
];

const security: Setting[] = [
  {
    argument: "database_encryption.state",
    key: { name: "secretsKey", partial: true, read: ({ spec }) => (spec.secretsKey ? "ENCRYPTED" : undefined) },
    initial: "DECRYPTED",
    guarded: true,
  },
  {
    argument: "database_encryption.key_name",
    key: { name: "secretsKey", partial: true, read: ({ spec }) => spec.secretsKey },
    isInitial: (_, { cluster }) => /^(DECRYPTED)?$/.test(String(valueAt(cluster, "databaseEncryption.state") ?? "")),
    adoptOnly: true,
  },
  {
    argument: "binary_authorization.evaluation_mode",
    alias: "binary_authorization.enabled",
    key: { name: "binaryAuthorization", partial: true, read: ({ spec }) => evaluationModeOf(spec) },
    initial: "DISABLED",
    guarded: true,
  },
  {
    argument: "binary_authorization.enabled",
    alias: "binary_authorization.evaluation_mode",
    key: { name: "binaryAuthorization", partial: true, read: ({ spec }) => evaluationModeOf(spec) },
    initial: false,
    // The mode overrules this older switch, and the provider refuses the two together.
    isInitial: (value, { cluster }) => !value || !isEmpty(valueAt(cluster, "binaryAuthorization.evaluationMode")),
    guarded: true,
  },
  { argument: "network_policy.enabled", initial: false, guarded: true },
  { argument: "enable_legacy_abac", api: "legacyAbac.enabled", initial: false },
  { argument: "enable_shielded_nodes", api: "shieldedNodes.enabled", initial: true },
  { argument: "confidential_nodes.enabled", initial: false, fixed: true },
  {
    argument: "authenticator_groups_config.security_group",
    key: { name: "rbacGroup", read: ({ spec }) => spec.rbacGroup },
    initial: "",
  },
  { argument: "identity_service_config.enabled", initial: false },
  { argument: "mesh_certificates.enable_certificates", initial: false },
  { argument: "secret_manager_config.enabled", initial: false },
  { argument: "security_posture_config.mode", initial: "BASIC", varies: true },
  { argument: "security_posture_config.vulnerability_mode", initial: "VULNERABILITY_DISABLED", varies: true },
  ...["control_plane_disk_encryption_key", "gkeops_etcd_backup_encryption_key"].map((name) => ({
    argument: `user_managed_keys_config.${name}`,
    initial: "",
    resetWith: noArguments,
    guarded: true,
  })),
  inNetworkConfig({
    argument: "in_transit_encryption_config",
    initial: "IN_TRANSIT_ENCRYPTION_DISABLED",
    guarded: true,
  }),
  inNetworkConfig({ argument: "enable_cilium_clusterwide_network_policy", initial: false, guarded: true }),
  inNetworkConfig({ argument: "service_external_ips_config.enabled", initial: false }),
  {
    argument: "control_plane_endpoints_config.ip_endpoints_config.enabled",
    initial: true,
    // A reply without this block says nothing of it.
    isInitial: (value, { cluster }) =>
      value === true || !valueAt(cluster, "controlPlaneEndpointsConfig.ipEndpointsConfig"),
    guarded: true,
  },
  {
    argument: "private_cluster_config.master_global_access_config.enabled",
    key: { name: "globalAccess", read: ({ spec }) => spec.globalAccess },
    api: "controlPlaneEndpointsConfig.ipEndpointsConfig.globalAccess",
    initial: false,
  },
  // Stating either of these would turn authorized networks on.
  ...["private_endpoint_enforcement_enabled", "gcp_public_cidrs_access_enabled"].map(
    (name): Setting => ({
      argument: `master_authorized_networks_config.${name}`,
      initial: false,
      isInitial: (value, { spec }) => !value || !hasAuthorizedNetworks(spec),
      varies: true,
      guarded: name === "private_endpoint_enforcement_enabled",
    }),
  ),
];

const networking: Setting[] = [
  { argument: "enable_intranode_visibility", api: "networkConfig.enableIntraNodeVisibility", initial: false },
  inNetworkConfig({ argument: "default_snat_status.disabled", initial: false }),
  inNetworkConfig({ argument: "private_ipv6_google_access", initial: "PRIVATE_IPV6_GOOGLE_ACCESS_DISABLED" }),
  { argument: "ip_allocation_policy.stack_type", initial: "IPV4" },
  { argument: "ip_allocation_policy.auto_ipam_config.enabled", initial: false },
  { argument: "ip_allocation_policy.pod_cidr_overprovision_config.disabled", initial: false, fixed: true },
];

const operations: Setting[] = [
  {
    argument: "logging_config.enable_components",
    alias: "logging_service",
    key: { name: "logging", partial: true, read: ({ spec }) => spec.logging && apiComponents(spec.logging) },
    api: (context) => componentsOf("logging", context),
    initial: logs,
    putBack: (_, context) => logs.some((name) => !componentsOf("logging", context).includes(name)),
  },
  {
    argument: "monitoring_config.enable_components",
    alias: "monitoring_service",
    key: {
      name: "monitoring",
      partial: true,
      read: ({ spec }) => spec.monitoring && apiComponents(spec.monitoring.components),
    },
    api: (context) => componentsOf("monitoring", context),
    initial: defaultMetrics,
    varies: true,
    putBack: isMonitoringTurnedOff,
  },
  {
    argument: "monitoring_config.managed_prometheus.enabled",
    alias: "monitoring_service",
    key: { name: "monitoring", partial: true, read: ({ spec }) => spec.monitoring?.prometheus },
    api: "monitoringConfig.managedPrometheusConfig.enabled",
    initial: true,
    putBack: isMonitoringTurnedOff,
    resetWith: (context) => ({
      monitoring_config: { enable_components: defaultMetrics(context), managed_prometheus: { enabled: true } },
    }),
  },
  { argument: "cost_management_config.enabled", initial: false },
  {
    argument: "notification_config.pubsub.enabled",
    key: { name: "notifyTopic", read: ({ spec }) => (spec.notifyTopic ? true : undefined) },
    initial: false,
  },
  {
    argument: "notification_config.pubsub.topic",
    key: { name: "notifyTopic", read: ({ spec }) => spec.notifyTopic },
    isInitial: (_, { cluster }) => !valueAt(cluster, "notificationConfig.pubsub.enabled"),
    adoptOnly: true,
  },
  { argument: "vertical_pod_autoscaling.enabled", initial: false },
  { argument: "cluster_autoscaling.enabled", api: "autoscaling.enableNodeAutoprovisioning", initial: false },
  {
    argument: "cluster_autoscaling.resource_limits",
    api: ({ cluster }) =>
      cluster.autoscaling?.resourceLimits?.map(({ resourceType, minimum, maximum }) => ({
        resource_type: resourceType,
        minimum: Number(minimum ?? 0),
        maximum: Number(maximum),
      })),
    // They limit nothing once auto-provisioning is off.
    isInitial: (_, { cluster }) => !cluster.autoscaling?.enableNodeAutoprovisioning,
    adoptOnly: true,
  },
  { argument: "cluster_autoscaling.autoscaling_profile", api: "autoscaling.autoscalingProfile", initial: "BALANCED" },
  {
    argument: "node_pool_defaults.node_config_defaults.logging_variant",
    api: "nodePoolDefaults.nodeConfigDefaults.loggingConfig.variantConfig.variant",
    initial: "DEFAULT",
  },
  { argument: "node_pool_defaults.node_config_defaults.gcfs_config.enabled", initial: false },
];

const addons: Setting[] = [
  { argument: "addons_config.http_load_balancing.disabled", initial: false, putBack: true },
  { argument: "addons_config.horizontal_pod_autoscaling.disabled", initial: false, putBack: true },
  {
    argument: "addons_config.network_policy_config.disabled",
    api: ({ cluster }) => {
      const config = valueAt(cluster, "addonsConfig.networkPolicyConfig");
      return config === undefined || valueAt(config, "disabled") === true;
    },
    initial: true,
    guarded: true,
  },
  addon("gce_persistent_disk_csi_driver_config", { initial: true, putBack: true }),
  ...["gcp_filestore", "gcs_fuse", "parallelstore", "lustre"].map((storage) => addon(`${storage}_csi_driver_config`)),
  ...["pod_snapshot_config", "stateful_ha_config", "slice_controller_config"].map((name) => addon(name)),
  // These keep the user's objects under CRDs of their own.
  ...["config_connector_config", "gke_backup_agent_config", "ray_operator_config"].map((name) =>
    addon(name, { guarded: true }),
  ),
];

const others = withoutReset([
  "addons_config.cloudrun_config",
  "addons_config.dns_cache_config",
  "anonymous_authentication_config",
  "enable_l4_ilb_subsetting",
  "enterprise_config",
  "gke_auto_upgrade_config",
  "ip_allocation_policy.network_tier_config",
  "master_auth",
  "monitoring_config.advanced_datapath_observability_config",
  "node_pool_auto_config",
  "pod_autoscaling",
  "rbac_binding_config",
]);

function insecureBinding(subject: string): Setting {
  return {
    argument: `rbac_binding_config.enable_insecure_binding_system_${subject}`,
    // A reply without this block says nothing of it.
    isInitial: (value, { cluster }) => value === true || !valueAt(cluster, "rbacBindingConfig"),
  };
}

/** What a new cluster of 1.35 has of those, so that `adopt` can print what differs. */
const usualOthers = forAdoption([
  addon("dns_cache_config", { initial: true }),
  { argument: "anonymous_authentication_config.mode", initial: "LIMITED" },
  { argument: "enable_l4_ilb_subsetting", api: "networkConfig.enableL4ilbSubsetting", initial: false },
  { argument: "gke_auto_upgrade_config.patch_mode", initial: "" },
  { argument: "pod_autoscaling.hpa_profile", initial: "PERFORMANCE" },
  insecureBinding("authenticated"),
  insecureBinding("unauthenticated"),
]);

export const clusterSettings: readonly Setting[] = [
  ...ownKeys,
  ...security,
  ...networking,
  ...operations,
  ...addons,
  ...others,
  ...usualOthers,
];

/** Autopilot sets all others by itself. */
const openOnAutopilot = [
  "authenticator_groups_config",
  "binary_authorization",
  "control_plane_endpoints_config",
  "cost_management_config",
  "database_encryption",
  "logging_config",
  "master_authorized_networks_config",
  "monitoring_config.enable_components",
  "notification_config",
  "private_cluster_config",
  "secret_manager_config",
  "user_managed_keys_config",
];

export function settingsOfCluster({ autopilot }: LiveCluster): readonly Setting[] {
  if (!autopilot?.enabled) return clusterSettings;
  return clusterSettings.filter(({ argument }) => openOnAutopilot.some((open) => overlaps(open, argument)));
}

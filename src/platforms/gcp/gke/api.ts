import { keelyardError } from "../../../diagnostics/failure.ts";
import type { GcpClient } from "../api/client.ts";
import { unlessProjectAbsent } from "../api/projects.ts";
import { type Marked, throwawayLabel } from "../mark.ts";
import { regionOf } from "../names.ts";

/** What a cluster and a pool both report of their health. */
export interface LiveHealth {
  status: string;
  statusMessage?: string;
  conditions?: { message?: string }[];
}

export interface LiveNodeConfig {
  machineType?: string;
  diskType?: string;
  diskSizeGb?: number;
  spot?: boolean;
  preemptible?: boolean;
  serviceAccount?: string;
  labels?: Record<string, string>;
  metadata?: Record<string, string>;
  taints?: { key: string; value?: string; effect: string }[];
  accelerators?: {
    acceleratorType: string;
    acceleratorCount: string;
    gpuDriverInstallationConfig?: { gpuDriverVersion?: string };
  }[];
  workloadMetadataConfig?: { mode?: string };
  imageType?: string;
  tags?: string[];
  shieldedInstanceConfig?: { enableSecureBoot?: boolean };
  ephemeralStorageLocalSsdConfig?: { localSsdCount?: number };
}

/** What Keelyard reads of container.v1's NodePool. The API leaves out whatever is false, zero or empty. */
export interface LivePool extends LiveHealth {
  name: string;
  version?: string;
  locations?: string[];
  /** Per zone. A resize or the autoscaler changes the instance groups, and may leave this as it was. */
  initialNodeCount?: number;
  /** The managed instance groups, one per zone. */
  instanceGroupUrls?: string[];
  autoscaling?: {
    enabled?: boolean;
    autoprovisioned?: boolean;
    minNodeCount?: number;
    maxNodeCount?: number;
    totalMinNodeCount?: number;
    totalMaxNodeCount?: number;
  };
  maxPodsConstraint?: { maxPodsPerNode?: string };
  networkConfig?: { podRange?: string; enablePrivateNodes?: boolean };
  upgradeSettings?: { strategy?: string; maxSurge?: number; maxUnavailable?: number };
  management?: { autoUpgrade?: boolean };
  config?: LiveNodeConfig;
}

export interface LiveExclusion {
  startTime: string;
  endTime?: string;
  maintenanceExclusionOptions?: { scope?: string; endTimeBehavior?: string };
}

/** What Keelyard reads of container.v1's Cluster. */
export interface LiveCluster extends Marked, LiveHealth {
  name: string;
  id?: string;
  location: string;
  locations?: string[];
  autopilot?: { enabled?: boolean };
  autoscaling?: {
    enableNodeAutoprovisioning?: boolean;
    autoprovisioningNodePoolDefaults?: { serviceAccount?: string };
    resourceLimits?: { resourceType: string; minimum?: string; maximum?: string }[];
  };
  initialClusterVersion?: string;
  currentMasterVersion?: string;
  currentNodeCount?: number;
  releaseChannel?: { channel?: string };
  maintenancePolicy?: {
    window?: {
      dailyMaintenanceWindow?: { startTime: string };
      recurringWindow?: { window: { startTime: string; endTime: string }; recurrence: string };
      maintenanceExclusions?: Record<string, LiveExclusion>;
    };
  };
  endpoint?: string;
  masterAuth?: { clusterCaCertificate?: string };
  networkConfig?: {
    network?: string;
    subnetwork?: string;
    defaultEnablePrivateNodes?: boolean;
    datapathProvider?: string;
  };
  ipAllocationPolicy?: {
    useIpAliases?: boolean;
    clusterSecondaryRangeName?: string;
    servicesSecondaryRangeName?: string;
    additionalPodRangesConfig?: { podRangeNames?: string[] };
  };
  defaultMaxPodsConstraint?: { maxPodsPerNode?: string };
  controlPlaneEndpointsConfig?: {
    dnsEndpointConfig?: { endpoint?: string; allowExternalTraffic?: boolean };
    ipEndpointsConfig?: { enabled?: boolean; enablePublicEndpoint?: boolean };
  };
  privateClusterConfig?: {
    enablePrivateNodes?: boolean;
    enablePrivateEndpoint?: boolean;
    masterIpv4CidrBlock?: string;
    privateEndpointSubnetwork?: string;
  };
  masterAuthorizedNetworksConfig?: { enabled?: boolean; cidrBlocks?: { cidrBlock: string; displayName?: string }[] };
  workloadIdentityConfig?: { workloadPool?: string };
  labelFingerprint?: string;
  nodePools?: LivePool[];
}

/** Every GKE cluster of a project, in one call. With `regions`, a zone elsewhere that does not answer is passed over. */
export async function listClusters(
  client: GcpClient,
  project: string,
  regions?: readonly string[],
): Promise<LiveCluster[]> {
  type Reply = { clusters?: LiveCluster[]; missingZones?: string[] };
  const read = client.find<Reply>("container", `projects/${project}/locations/-/clusters`);
  const { clusters = [], missingZones = [] } = (await unlessProjectAbsent(client, project, read)) ?? {};
  const silent = missingZones.filter((zone) => regions?.includes(regionOf(zone)) ?? true);
  if (silent.length === 0) return clusters;
  // A cluster in such a zone would be taken for absent.
  const message = `GKE can't list the clusters of ${silent.join(", ")} just now`;
  throw keelyardError("gcp-refused", message, { hint: "wait, then run the same command again" });
}

/** The provider can delete a cluster's first pool only under this name. */
export const firstPoolName = "default-pool";

/** GKE's first pool is still there if the run that created the cluster was interrupted. */
export function isThrowawayPool({ name, config }: LivePool): boolean {
  return name === firstPoolName && config?.labels?.[throwawayLabel] !== undefined;
}

export function hasThrowawayPool({ nodePools = [] }: LiveCluster): boolean {
  return nodePools.some(isThrowawayPool);
}

/** The pools that belong in a fleet file. GKE makes and deletes the auto-provisioned ones by itself. */
export function declarablePools({ nodePools = [], autopilot }: LiveCluster): LivePool[] {
  if (autopilot?.enabled) return [];
  return nodePools.filter((pool) => !isThrowawayPool(pool) && !pool.autoscaling?.autoprovisioned);
}

/** The states in which a cluster or a pool runs its workloads. */
export const servingStates = ["RUNNING", "RECONCILING"];

/** What GKE says is wrong with a cluster or a pool. */
export function problemOf({ statusMessage, conditions }: LiveHealth): string | undefined {
  return statusMessage || conditions?.[0]?.message;
}

export function describeHealth(subject: string, live: LiveHealth): string {
  return [`${subject} is ${live.status}`, problemOf(live)].filter(Boolean).join(": ");
}

/** Whether a new pool of the cluster has private nodes, unless it says otherwise. */
export function hasPrivateDefault({ privateClusterConfig, networkConfig }: LiveCluster): boolean {
  return Boolean(privateClusterConfig?.enablePrivateNodes ?? networkConfig?.defaultEnablePrivateNodes);
}

export function hasPublicEndpoint({ controlPlaneEndpointsConfig, privateClusterConfig }: LiveCluster): boolean {
  const addresses = controlPlaneEndpointsConfig?.ipEndpointsConfig;
  return addresses ? addresses.enablePublicEndpoint === true : !privateClusterConfig?.enablePrivateEndpoint;
}

/** In the fleet file's words. */
export function channelOf({ releaseChannel }: LiveCluster): string {
  const channel = releaseChannel?.channel?.toLowerCase() ?? "unspecified";
  return channel === "unspecified" ? "none" : channel;
}

export function usesDnsEndpoint({ controlPlaneEndpointsConfig }: LiveCluster): boolean {
  return controlPlaneEndpointsConfig?.dnsEndpointConfig?.allowExternalTraffic === true;
}

export function hasPrivateNodes(pool: LivePool, cluster: LiveCluster): boolean {
  return pool.networkConfig?.enablePrivateNodes ?? cluster.privateClusterConfig?.enablePrivateNodes ?? false;
}

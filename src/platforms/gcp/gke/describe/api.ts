import type { LiveCluster } from "../api.ts";

/** A node pool as the API gives it, which leaves out whatever is false, zero or empty. */
export interface ApiPool {
  name: string;
  locations?: string[];
  initialNodeCount?: number;
  autoscaling?: { enabled?: boolean; minNodeCount?: number; maxNodeCount?: number; totalMaxNodeCount?: number };
  maxPodsConstraint?: { maxPodsPerNode?: string };
  networkConfig?: { podRange?: string; enablePrivateNodes?: boolean };
  upgradeSettings?: { strategy?: string; maxSurge?: number; maxUnavailable?: number };
  config?: {
    machineType?: string;
    diskType?: string;
    diskSizeGb?: number;
    spot?: boolean;
    serviceAccount?: string;
    labels?: Record<string, string>;
    metadata?: Record<string, string>;
    taints?: { key: string; value?: string; effect: string }[];
    accelerators?: {
      acceleratorType: string;
      acceleratorCount: string;
      gpuDriverInstallationConfig?: { gpuDriverVersion?: string };
    }[];
  };
}

export interface ApiCluster extends Omit<LiveCluster, "nodePools"> {
  locations?: string[];
  autopilot?: { enabled?: boolean };
  releaseChannel?: { channel?: string };
  defaultMaxPodsConstraint?: { maxPodsPerNode?: string };
  networkConfig?: { network?: string; subnetwork?: string; defaultEnablePrivateNodes?: boolean };
  ipAllocationPolicy?: {
    useIpAliases?: boolean;
    clusterSecondaryRangeName?: string;
    servicesSecondaryRangeName?: string;
  };
  privateClusterConfig?: {
    enablePrivateNodes?: boolean;
    enablePrivateEndpoint?: boolean;
    masterIpv4CidrBlock?: string;
  };
  masterAuthorizedNetworksConfig?: { enabled?: boolean; cidrBlocks?: { cidrBlock: string; displayName?: string }[] };
  maintenancePolicy?: { window?: { dailyMaintenanceWindow?: { startTime: string } } };
  nodePools?: ApiPool[];
}

export interface ApiSubnet {
  ipCidrRange: string;
  secondaryIpRanges?: { rangeName: string; ipCidrRange: string }[];
}

import { error } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../diagnostics/failure.ts";
import type { GcpClient } from "../api/client.ts";
import { unlessProjectAbsent } from "../api/projects.ts";
import { type Marked, throwawayLabel } from "../mark.ts";

export interface LivePool {
  name: string;
  status: string;
  statusMessage?: string;
  conditions?: { message?: string }[];
  config?: { labels?: Record<string, string>; accelerators?: unknown[] };
}

/** What Keelyard reads of a GKE cluster. */
export interface LiveCluster extends Marked, Omit<LivePool, "config"> {
  id?: string;
  location: string;
  currentMasterVersion?: string;
  endpoint?: string;
  masterAuth?: { clusterCaCertificate?: string };
  networkConfig?: { network?: string; subnetwork?: string };
  controlPlaneEndpointsConfig?: { dnsEndpointConfig?: { endpoint?: string; allowExternalTraffic?: boolean } };
  privateClusterConfig?: { enablePrivateEndpoint?: boolean };
  masterAuthorizedNetworksConfig?: { enabled?: boolean };
  workloadIdentityConfig?: { workloadPool?: string };
  labelFingerprint?: string;
  nodePools?: LivePool[];
}

/** Every GKE cluster of a project, in one call. */
export async function listClusters<Cluster = LiveCluster>(client: GcpClient, project: string): Promise<Cluster[]> {
  type Reply = { clusters?: Cluster[]; missingZones?: string[] };
  const read = client.find<Reply>("container", `projects/${project}/locations/-/clusters`);
  const { clusters = [], missingZones = [] } = (await unlessProjectAbsent(client, project, read)) ?? {};
  if (missingZones.length === 0) return clusters;
  // A cluster there would pass for absent.
  const message = `GKE can't list the clusters of ${missingZones.join(", ")} just now`;
  throw new KeelyardError(error("gcp-refused", message, { hint: "wait, then run the same command again" }));
}

/** An interrupted creation leaves it. */
export function hasThrowawayPool({ nodePools = [] }: LiveCluster): boolean {
  return nodePools.some(({ name, config }) => name === "default-pool" && config?.labels?.[throwawayLabel]);
}

import type { Json } from "../../support/sandbox.ts";
import { entriesOf, flatten, rowsOf, type Settings, type World } from "../platform.ts";
import { emailOf, region } from "./edits.ts";

/** Ids, times, the lock file's ranges, and what only tells how a resource began. GKE upgrades versions by itself. */
const incidental =
  /(^|\.)(id|selfLink\w*|creat\w+Time\w*|\w*[fF]ingerprint|etag|resourceVersion|keelyard-id|nameServers|uniqueId|oauth2ClientId|\w*Cidr(Block|Range)?|address|gatewayAddress|privateEndpoint|instanceGroupUrls|initial\w+|version|currentMasterVersion)$/;

const authorizedNetworks = "controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig";

function comparable(resource: Json) {
  // GCE_METADATA is what a pool without a mode has, and the API can't take a mode away.
  const values = Object.entries(flatten(resource)).filter(
    ([path, value]) => !incidental.test(path) && value !== "GCE_METADATA",
  );
  // Whether a pool is in its cluster's range or in a further one is a choice of the lock file.
  const general = (value: unknown) =>
    String(value)
      .replace(/\/\w{12}\]/, "/ID]")
      .replace(/^.*-pods-\d+$/, "pods");
  return Object.fromEntries(values.map(([path, value]) => [path, general(value)]));
}

function settingsOfCluster({ cluster: { nodePools, ...cluster }, nodes }: Json): [string, Json][] {
  const pools = nodePools.map((pool: Json) => {
    const sizes = pool.autoscaling?.enabled ? [] : [...new Set(Object.values(nodes[pool.name] ?? {}))];
    // GKE adds this taint by itself, if the cluster had a pool without GPUs at the time.
    const taints = pool.config.taints?.filter(
      ({ key }: Json) => !(pool.config.accelerators && key === "nvidia.com/gpu"),
    );
    const settings = { ...pool, config: { ...pool.config, taints }, sizes, zoneCount: pool.locations.length };
    return [`pool ${cluster.name}/${pool.name}`, comparable(settings)];
  });
  const own = comparable(cluster);
  // Without authorized networks every address is admitted, whatever this says of Google Cloud's.
  if (own[`${authorizedNetworks}.enabled`] !== "true") delete own[`${authorizedNetworks}.gcpPublicCidrsAccessEnabled`];
  return [[`cluster ${cluster.name}`, own], ...pools];
}

export function settings(world: World): Settings {
  const kinds: Record<string, string> = {
    network: "network",
    subnetwork: "subnet",
    address: "address",
    firewall: "firewall",
  };
  const compute = rowsOf(world, "gcp/compute").flatMap(({ secondaryIpRanges, ...resource }) => {
    const kind = kinds[resource.kind.replace("compute#", "")];
    return kind ? [[`${kind} ${resource.name}`, comparable(resource)]] : [];
  });
  return Object.fromEntries([
    ...rowsOf(world, "gcp/clusters").flatMap(settingsOfCluster),
    ...compute,
    ...rowsOf(world, "gcp/dns-zones").map((zone) => [`zone ${zone.name}`, comparable(zone)]),
  ]);
}

export function accountOf(file: Json, cluster: string): string {
  const { serviceAccount } = file.clusters[cluster];
  if (typeof serviceAccount !== "string") return emailOf(`${file.name}-${cluster}-nodes`);
  return serviceAccount.includes("@") ? serviceAccount : emailOf(serviceAccount);
}

function expectedOfPool(cluster: Json, pool: Json, account: string) {
  const size = pool.totalNodes ?? pool.nodesPerZone ?? 1;
  const needsUnsignedDriver = pool.gpus && pool.imageType === "ubuntu";
  const zones = pool.zones ?? cluster.zones;
  const isBlueGreen = pool.upgrade?.strategy === "blueGreen";
  return {
    status: "RUNNING",
    sizes: size.max ? undefined : size,
    zoneCount: zones?.length ?? (cluster.location === region ? 3 : 1),
    ...(zones && { locations: zones.join(",") }),
    "autoscaling.maxNodeCount": pool.nodesPerZone?.max,
    "autoscaling.totalMaxNodeCount": pool.totalNodes?.max,
    "config.imageType": pool.imageType ? "UBUNTU_CONTAINERD" : "COS_CONTAINERD",
    "config.shieldedInstanceConfig.enableSecureBoot": pool.secureBoot ?? !needsUnsignedDriver,
    "config.ephemeralStorageLocalSsdConfig.localSsdCount": pool.localSsds,
    "config.machineType": pool.machineType ?? "e2-standard-2",
    "config.diskType": pool.disk?.type ?? "pd-balanced",
    "config.diskSizeGb": Number.parseInt(pool.disk?.size ?? "100G", 10),
    "config.spot": pool.spot,
    "config.labels.tier": pool.labels?.tier,
    "config.taints.0.key": pool.taints?.[0].key,
    "config.tags": (pool.tags ?? pool.overrides?.node_config?.tags)?.[0],
    "config.accelerators.0.acceleratorType": pool.gpus?.type,
    "config.serviceAccount": account,
    "config.metadata.ssh-keys": cluster.sshKey && `keelyard:${cluster.sshKey}`,
    "config.resourceLabels.cost": pool.overrides?.node_config?.resource_labels?.cost,
    "maxPodsConstraint.maxPodsPerNode": pool.maxPodsPerNode ?? cluster.maxPodsPerNode ?? 110,
    "networkConfig.enablePrivateNodes": cluster.private,
    "networkConfig.podRange": pool.podRange ?? "pods",
    "upgradeSettings.strategy": isBlueGreen ? "BLUE_GREEN" : "SURGE",
    ...(!isBlueGreen && { "upgradeSettings.maxSurge": pool.upgrade?.maxSurge ?? 1 }),
  };
}

function expectedOfCluster(cluster: Json) {
  const endpoints = "controlPlaneEndpointsConfig";
  const hasAddress = Boolean(cluster.publicEndpoint || cluster.authorizedNetworks);
  return {
    status: "RUNNING",
    location: cluster.location,
    loggingService: "logging.googleapis.com/kubernetes",
    "releaseChannel.channel": cluster.channel === "none" ? "UNSPECIFIED" : (cluster.channel ?? "regular").toUpperCase(),
    "resourceLabels.team": cluster.labels?.team,
    "resourceLabels.cost": cluster.labels?.cost,
    "networkConfig.defaultEnablePrivateNodes": cluster.private,
    "networkConfig.datapathProvider": "ADVANCED_DATAPATH",
    "databaseEncryption.state": cluster.secretsKey ? "ENCRYPTED" : "DECRYPTED",
    "authenticatorGroupsConfig.securityGroup": cluster.rbacGroup,
    ...(cluster.binaryAuthorization && { "binaryAuthorization.evaluationMode": "PROJECT_SINGLETON_POLICY_ENFORCE" }),
    "monitoringConfig.managedPrometheusConfig.enabled": cluster.monitoring?.prometheus ?? true,
    [`${endpoints}.ipEndpointsConfig.enablePublicEndpoint`]: hasAddress,
    "networkConfig.enableIntraNodeVisibility": cluster.overrides?.enable_intranode_visibility,
    "verticalPodAutoscaling.enabled": cluster.overrides?.vertical_pod_autoscaling?.enabled,
    "workloadIdentityConfig.workloadPool": cluster.workloadIdentity ?? "example-project.svc.id.goog",
    [`${endpoints}.dnsEndpointConfig.allowExternalTraffic`]: cluster.dnsEndpoint ?? !hasAddress,
    [`${endpoints}.ipEndpointsConfig.authorizedNetworksConfig.cidrBlocks.0.cidrBlock`]: Object.values(
      cluster.authorizedNetworks ?? {},
    )[0],
    ...(!cluster.maintenance && { "maintenancePolicy.window.recurringWindow.recurrence": undefined }),
  };
}

export function expected(file: Json): Settings {
  return Object.fromEntries(
    entriesOf(file.clusters).flatMap(([name, cluster]) => [
      [`cluster ${name}`, expectedOfCluster(cluster)],
      ...entriesOf(cluster.nodePools).map(([key, pool]) => [
        `pool ${name}/${key}`,
        expectedOfPool(cluster, pool, accountOf(file, name)),
      ]),
    ]),
  );
}

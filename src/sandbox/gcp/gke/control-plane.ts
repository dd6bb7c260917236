import { type Identity, selfSigned } from "../../frame/certificate.ts";
import type { Scene } from "../../frame/emulator.ts";
import { type ClusterRow, clusters } from "./model.ts";

const identities = new WeakMap<object, Map<string, Identity>>();

/** The certificate is also the cluster's CA. */
export function identityOfCluster({ world }: Scene, { cluster, publicAddress }: ClusterRow): Identity {
  const known = identities.get(world) ?? new Map<string, Identity>();
  const identity = known.get(cluster.id) ?? selfSigned(cluster.id, publicAddress);
  identities.set(world, known.set(cluster.id, identity));
  return identity;
}

/** Only a public endpoint answers, as from outside the network. */
export function clusterServing({ world }: Scene, host: string): ClusterRow | undefined {
  const row = clusters(world)
    .list()
    .find(({ publicAddress }) => publicAddress === host);
  const { enabled, enablePublicEndpoint } = row?.cluster.controlPlaneEndpointsConfig.ipEndpointsConfig ?? {};
  return enabled && enablePublicEndpoint && ["RUNNING", "RECONCILING"].includes(row?.cluster.status ?? "")
    ? row
    : undefined;
}

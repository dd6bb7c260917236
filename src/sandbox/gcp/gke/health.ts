import type { Scene } from "../../frame/emulator.ts";
import { defineTable } from "../../frame/world.ts";
import type { ClusterRow } from "./model.ts";

interface Health {
  healthy: boolean;
  /** GKE goes on reporting the cluster as running, and only its nodes are not Ready. */
  nodesOnly?: boolean;
}

/** By a cluster's name or its path. */
export const health = defineTable<Health>("gcp/cluster-health");

export function healthOf({ world }: Scene, { path, cluster }: ClusterRow): Health {
  return health(world).peek(path) ?? health(world).peek(cluster.name) ?? { healthy: true };
}

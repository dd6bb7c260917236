import { z } from "zod";
import { control } from "../../frame/controls.ts";
import type { Scene } from "../../frame/emulator.ts";
import { saveCluster } from "./kubernetes/scheduler.ts";
import { type ClusterRow, clusterAt, clusters, nodeCount, type Pool, poolPath } from "./model.ts";
import { holdNodes, inEachZone, placeNodes, surgeOf } from "./nodes.ts";

interface Shortfall {
  pool: string;
  message: string;
}

function largest(row: ClusterRow, pool: Pool): Record<string, number> {
  const { enabled, maxNodeCount, totalMaxNodeCount: total } = pool.autoscaling ?? {};
  if (!enabled) return row.nodes[pool.name] ?? {};
  if (!total) return inEachZone(pool, maxNodeCount ?? 0);
  const zones = pool.locations;
  return Object.fromEntries(zones.map((zone, index) => [zone, Math.floor((total + index) / zones.length)]));
}

function forEachPool(scene: Scene, step: (row: ClusterRow, pool: Pool) => string | undefined): Shortfall[] {
  return clusters(scene.world)
    .keys()
    .flatMap((path) => {
      const row = clusterAt(scene, path);
      const shortfalls = row.cluster.nodePools.flatMap((pool) => {
        const message = step(row, pool);
        return message ? [{ pool: poolPath(row, pool.name), message }] : [];
      });
      saveCluster(scene, row);
      return shortfalls;
    });
}

/** Grows every pool to its maximum, and with `upgrading` surges them all at once. Lists the pools that lacked addresses. */
export const fullSizeControl = control("POST", "gcp/full-size", (call, body) => {
  const { upgrading } = z.strictObject({ upgrading: z.boolean().default(false) }).parse(body);
  const shortfalls = forEachPool(call, (row, pool) => placeNodes(call, row, pool, largest(row, pool)));
  if (!upgrading) return shortfalls;
  const size = (row: ClusterRow, pool: Pool): number => nodeCount(row.nodes[pool.name]);
  const stuck = forEachPool(call, (row, pool) => holdNodes(call, row, pool, size(row, pool) + surgeOf(row, pool)));
  forEachPool(call, (row, pool) => holdNodes(call, row, pool, size(row, pool)));
  return [...shortfalls, ...stuck];
});

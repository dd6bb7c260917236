import { z } from "zod";
import { control, type Route, type Scene } from "../../../frame/emulator.ts";
import { badRequest } from "../../api.ts";
import {
  type ClusterRow,
  clusterAt,
  clusterNamed,
  clusters,
  health,
  nodeCount,
  type Pool,
  poolIn,
  poolPath,
} from "../model.ts";
import { holdNodes, inEachZone, placeNodes, surgeOf } from "../nodes.ts";
import {
  clusterObjects,
  isReady,
  nodesOf,
  objectsOf,
  reconcile,
  runningPods,
  saveCluster,
  workloadSchema,
} from "./objects.ts";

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
  return clusters(scene)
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

/** The `fewest` and `killed` figures count from the last `DELETE gcp/availability`. */
export interface Availability {
  readyNodes: number;
  cordonedNodes: number;
  fewestReadyNodes: number;
  /** By name. */
  workloads: Record<string, { running: number; fewestRunning: number; killed: number }>;
}

const healthSchema = z.strictObject({ cluster: z.string(), healthy: z.boolean(), nodesOnly: z.boolean().optional() });

function setHealth(scene: Scene, body: unknown): void {
  const { cluster, ...given } = healthSchema.parse(body);
  health(scene).set(cluster, given);
  for (const row of clusters(scene).list()) reconcile(scene, row);
}

const poolSizeSchema = z.strictObject({
  cluster: z.string(),
  pool: z.string(),
  nodesPerZone: z.union([z.int(), z.record(z.string(), z.int())]),
});

function setPoolSize(scene: Scene, body: unknown): void {
  const given = poolSizeSchema.parse(body);
  const row = clusterNamed(scene, given.cluster);
  const pool = poolIn(row, given.pool);
  const sizes =
    typeof given.nodesPerZone === "number"
      ? inEachZone(pool, given.nodesPerZone)
      : { ...row.nodes[pool.name], ...given.nodesPerZone };
  const stray = Object.keys(sizes).find((zone) => !pool.locations.includes(zone));
  const refusal = stray ? `The pool ${pool.name} is not in ${stray}.` : placeNodes(scene, row, pool, sizes);
  if (refusal) throw badRequest(refusal);
  saveCluster(scene, row);
}

/** Its first pods start at once. A workload of the same name is replaced. */
function addWorkload(scene: Scene, body: unknown): void {
  const { cluster, ...given } = workloadSchema.extend({ cluster: z.string() }).parse(body);
  const row = clusterNamed(scene, cluster);
  const objects = objectsOf(scene, row);
  const workload = { ...given, pods: [], podsCreated: 0, fewestRunning: 0, killed: 0 };
  objects.workloads = [...objects.workloads.filter(({ name }) => name !== given.name), workload];
  reconcile(scene, row, objects);
  for (const added of objects.workloads.slice(-1)) {
    for (const pod of added.pods) pod.started = pod.node !== undefined;
    added.fewestRunning = runningPods(added, nodesOf(scene, row, objects)).length;
  }
  clusterObjects(scene).set(row.path, objects);
}

function availabilityOf(scene: Scene, row: ClusterRow): Availability {
  const objects = objectsOf(scene, row);
  const nodes = nodesOf(scene, row, objects);
  const workloads = objects.workloads.map((workload) => {
    const { name, fewestRunning, killed } = workload;
    return [name, { running: runningPods(workload, nodes).length, fewestRunning, killed }];
  });
  return {
    readyNodes: nodes.filter(isReady).length,
    cordonedNodes: nodes.filter((node) => node.spec.unschedulable).length,
    fewestReadyNodes: objects.fewestReadyNodes,
    workloads: Object.fromEntries(workloads),
  };
}

function listAvailability(scene: Scene): Record<string, Availability> {
  const rows = clusters(scene).list();
  return Object.fromEntries(rows.map((row) => [row.path, availabilityOf(scene, row)]));
}

function resetAvailability(scene: Scene): void {
  for (const row of clusters(scene).list()) {
    const objects = objectsOf(scene, row);
    const nodes = nodesOf(scene, row, objects);
    objects.fewestReadyNodes = nodes.filter(isReady).length;
    for (const workload of objects.workloads) {
      workload.fewestRunning = runningPods(workload, nodes).length;
      workload.killed = 0;
    }
    clusterObjects(scene).set(row.path, objects);
  }
}

export const kubernetesControls: Route[] = [
  control("POST", "gcp/cluster-health", setHealth),
  control("POST", "gcp/pool-size", setPoolSize),
  control("POST", "gcp/workloads", addWorkload),
  control("GET", "gcp/availability", listAvailability),
  control("DELETE", "gcp/availability", resetAvailability),
];

import { z } from "zod";
import { control } from "../../../frame/controls.ts";
import type { Route, Scene } from "../../../frame/emulator.ts";
import { googleError } from "../../errors.ts";
import { health } from "../health.ts";
import { type ClusterRow, clusterNamed, clusters, poolIn } from "../model.ts";
import { inEachZone, placeNodes } from "../nodes.ts";
import { clusterObjects, isReady, nodesOf, objectsOf, runningPods, workloadSchema } from "./objects.ts";
import { reconcile, saveCluster } from "./scheduler.ts";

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
  health(scene.world).set(cluster, given);
  for (const row of clusters(scene.world).list()) reconcile(scene, row);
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
  if (refusal) throw googleError(400, refusal);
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
  clusterObjects(scene.world).set(row.path, objects);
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
  const rows = clusters(scene.world).list();
  return Object.fromEntries(rows.map((row) => [row.path, availabilityOf(scene, row)]));
}

function resetAvailability(scene: Scene): void {
  for (const row of clusters(scene.world).list()) {
    const objects = objectsOf(scene, row);
    const nodes = nodesOf(scene, row, objects);
    objects.fewestReadyNodes = nodes.filter(isReady).length;
    for (const workload of objects.workloads) {
      workload.fewestRunning = runningPods(workload, nodes).length;
      workload.killed = 0;
    }
    clusterObjects(scene.world).set(row.path, objects);
  }
}

export const kubernetesControls: Route[] = [
  control("POST", "gcp/cluster-health", setHealth),
  control("POST", "gcp/pool-size", setPoolSize),
  control("POST", "gcp/workloads", addWorkload),
  control("GET", "gcp/availability", listAvailability),
  control("DELETE", "gcp/availability", resetAvailability),
];

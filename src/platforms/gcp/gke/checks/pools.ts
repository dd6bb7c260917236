import { sum } from "../../../../base/collections.ts";
import { figure } from "../../../../base/numbers.ts";
import { type Diagnostic, error, type Path, warning } from "../../../../diagnostics/diagnostic.ts";
import { gibibyte } from "../../../../spec/fields.ts";
import type { Cluster } from "../../../../spec/fleet.ts";
import type { PoolDemand } from "../../network/demand.ts";
import type { GkePool } from "../pool-schema.ts";
import type { GkeSpec } from "../schema.ts";
import { poolDemand } from "./demands.ts";

const mostInZone = 1000;
const mostWithoutConditions = 5000;

function* checkPool(pool: GkePool, { name, nodes, zones }: PoolDemand, at: Path): Generator<Diagnostic> {
  if (nodes > mostInZone * zones) {
    const message = `${name} may reach ${figure(Math.ceil(nodes / zones))} nodes in a zone, and GKE allows a pool ${figure(mostInZone)}`;
    yield error("pool-too-large", message, {
      at: [...at, "nodesPerZone"],
      hint: "split it into several pools, or spread it over more zones",
    });
  }
  if (pool.disk.size < 10 * gibibyte) {
    yield error("disk-too-small", "a node's boot disk must have 10G at least", {
      at: [...at, "disk", "size"],
      hint: "use 10G or more; the default is 100G",
    });
  }
  const { strategy, maxSurge, maxUnavailable } = pool.upgrade;
  if (strategy === "surge" && maxSurge + maxUnavailable === 0) {
    const message = `with maxSurge and maxUnavailable both 0, no node of ${name} could ever be upgraded`;
    yield error("upgrade-impossible", message, { at: [...at, "upgrade"], hint: "set one of them to 1" });
  }
}

export function* checkPools(cluster: Cluster<GkeSpec>, location: string): Generator<Diagnostic> {
  const at = ["clusters", cluster.name, "nodePools"];
  const pools = Object.entries(cluster.spec.nodePools).map(([name, pool]) => ({
    pool,
    demand: poolDemand(cluster, location, name, pool),
  }));
  for (const { pool, demand } of pools) yield* checkPool(pool, demand, [...at, demand.name]);
  const nodes = sum(pools, ({ demand }) => demand.nodes);
  if (pools.length === 0) {
    yield error("no-node-pool", `${cluster.name} has no node pool`, {
      at,
      hint: "add one, such as `default: { nodesPerZone: 1 }`",
    });
  } else if (nodes > mostWithoutConditions) {
    const message = `${cluster.name} may reach ${figure(nodes)} nodes, and above ${figure(mostWithoutConditions)} GKE sets further conditions`;
    yield warning("cluster-very-large", message, { at, hint: "read GKE's quotas and limits, or split the cluster" });
  }
}

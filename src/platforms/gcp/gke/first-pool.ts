import type { Arguments } from "../../../tofu/arguments.ts";
import { hasAccelerators } from "../machines/gpus.ts";
import { throwawayLabel } from "../mark.ts";
import { firstPoolName, hasThrowawayPool, type LiveCluster } from "./api.ts";
import { machineOf, poolArguments } from "./arguments.ts";
import { type FirstNodes, nodeScopes } from "./cluster.ts";
import type { GkeSpec } from "./schema.ts";

/** What an organization policy may demand of every node. */
const demandable = ["metadata", "boot_disk_kms_key", "shielded_instance_config", "confidential_nodes"];

/**
 * The nodes' settings of the pool that GKE needs to start with. It has no nodes and goes at once, but must still meet
 * the policies and the cluster's own settings, so it is modelled on a pool of the file.
 */
function firstPoolConfig(spec: GkeSpec, email: string): Arguments {
  const pools = Object.values(spec.nodePools).map((pool) => ({ pool, merged: poolArguments(spec, pool) }));
  // Another pool's machine type may need a GPU, or may not be on offer in the cluster's zones.
  const plain = pools.find(({ pool, merged }) => !pool.zones && !hasAccelerators(machineOf(merged)));
  const config = ((plain ?? pools[0])?.merged.node_config ?? {}) as Arguments;
  const machine = plain && machineOf(plain.merged);
  return {
    ...Object.fromEntries(demandable.map((name) => [name, config[name]])),
    machine_type: machine?.machineType,
    disk_type: machine?.diskType,
    service_account: email,
    labels: { [throwawayLabel]: "true" },
  };
}

/**
 * Whether the first pool must be gone before the cluster's own are made: one of them needs its name, or all have GPUs,
 * which GKE would taint beside a pool without any. An Autopilot cluster has no pools, and no first one.
 */
export function poolsWaitForFirstPool(spec: GkeSpec): boolean {
  const hasOnlyGpus = Object.values(spec.nodePools).every((pool) =>
    hasAccelerators(machineOf(poolArguments(spec, pool))),
  );
  return hasOnlyGpus || Object.hasOwn(spec.nodePools, firstPoolName);
}

/** GKE can't change the account of an Autopilot cluster's nodes. */
function autopilotNodes(email: string): FirstNodes {
  const defaults = { service_account: email, oauth_scopes: nodeScopes };
  return {
    arguments: { cluster_autoscaling: { auto_provisioning_defaults: defaults } },
    ignoreChanges: ["cluster_autoscaling"],
  };
}

/**
 * GKE needs a pool to start with. With no nodes it takes no address or quota, and an import replaces nothing.
 * delete-first-pools.ts deletes it, unless the pools wait for that or an earlier run has left it: then the provider does.
 */
export function firstNodesOf(spec: GkeSpec, email: string, live: LiveCluster | undefined): FirstNodes {
  if (spec.mode === "autopilot") return autopilotNodes(email);
  const isLeft = live !== undefined && hasThrowawayPool(live);
  return {
    arguments: {
      node_pool: [{ name: firstPoolName, initial_node_count: 0, node_config: firstPoolConfig(spec, email) }],
      remove_default_node_pool: isLeft || poolsWaitForFirstPool(spec),
    },
    // When that argument turns true, the provider deletes whatever pool has the name.
    ignoreChanges: isLeft ? [] : ["remove_default_node_pool"],
  };
}

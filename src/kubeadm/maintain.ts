import { KeelyardError } from "../diagnostics/failure.ts";
import { awaitNodes } from "./api.ts";
import type { Cluster } from "./cluster.ts";
import { drain, undrain } from "./drain.ts";
import { gatherFacts, readFacts } from "./gather-facts.ts";
import type { Host } from "./host.ts";
import { guardQuorum } from "./quorum.ts";
import { retire } from "./retire.ts";
import { awaitKubelet } from "./scripts/runtime.ts";
import { awaitControlPlane } from "./scripts/static-pods.ts";
import { sh } from "./ssh/script.ts";

function recordedNode({ hosts }: Cluster, name: string): Host | undefined {
  return hosts.find((host) => host.name === name && host.machine.role !== "nfs");
}

function lookAround(cluster: Cluster, host: Host): Promise<void> {
  return gatherFacts(cluster, {
    hosts: [...new Set([host, ...cluster.joinedControlPlanes])],
    tryOnce: true,
    beforeChange: true,
  });
}

/** For a platform that is about to delete a machine. `cluster` is the recorded one. */
export async function retireMachine(cluster: Cluster, name: string): Promise<void> {
  const host = recordedNode(cluster, name);
  const step = `take ${name} out of the cluster`;
  if (host && cluster.run.sandbox) cluster.skip(step);
  else if (host) await cluster.step(step, () => lookAround(cluster, host).then(() => retire(cluster, host)));
  if (cluster.state?.machines[name]) await cluster.updateState((state) => delete state.machines[name]);
  await cluster.hostKeys.forget(name);
}

/** For a platform that has just started a machine, and is about to take another down. */
export async function awaitMachine(cluster: Cluster, name: string): Promise<void> {
  const host = cluster.hosts.find((candidate) => candidate.name === name);
  const step = `wait for ${name}`;
  if (!host) return;
  if (cluster.run.sandbox) return cluster.skip(step);
  await cluster.step(step, async () => {
    await cluster.network.reach(host.machine, cluster.settings.timeouts.boot, true);
    await readFacts(cluster, host, true);
    if (host.joined && host.isControlPlane) await host.ask("waiting for the API", awaitControlPlane(cluster, host));
  });
}

/** For a platform that has to restart a machine. `cluster` is the recorded one. */
export async function whileDrained(cluster: Cluster, name: string, restart: () => Promise<void>): Promise<void> {
  const host = recordedNode(cluster, name);
  if (host && cluster.run.sandbox) cluster.skip(`drain ${name}`);
  if (!host || cluster.run.sandbox) return restart();
  await lookAround(cluster, host);
  if (!host.joined || cluster.joinedControlPlanes.length === 0) return restart();
  if (!host.facts) throw new KeelyardError(host.failure ?? []);
  await cluster.step(`drain ${name}`, async () => {
    if (host.isControlPlane) await guardQuorum(cluster, host, "restart");
    await drain(cluster, host);
  });
  await cluster.network.hangUp(name);
  await restart();
  await cluster.step(`wait for ${name}`, async () => {
    await cluster.network.reach(host.machine, cluster.settings.timeouts.boot, true);
    const healthy = sh`${awaitKubelet(cluster.settings)}
      ${host.isControlPlane && awaitControlPlane(cluster, host)}`;
    await host.ask("waiting for kubelet", healthy);
    await awaitNodes(cluster, [host]);
    await undrain(cluster, host.nodeName);
  });
}

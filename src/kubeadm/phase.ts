import type { Cluster } from "./cluster.ts";
import type { Host } from "./host.ts";

/** One named step of an operation. It looks before it acts, so running an operation again resumes it. */
export interface Phase {
  title: string;
  /** The hosts that it has work on. With none it is passed over. */
  hosts(cluster: Cluster): Host[];
  run(cluster: Cluster, hosts: Host[]): Promise<void>;
}

async function recordProgress(cluster: Cluster): Promise<void> {
  const moved = cluster.hosts.filter(({ name, done, facts }) => {
    const recorded = cluster.state?.machines[name];
    return facts && recorded && JSON.stringify(recorded.stamps ?? {}) !== JSON.stringify(done);
  });
  if (moved.length === 0) return;
  await cluster.updateState(({ machines }) => {
    for (const { name, done } of moved) Object.assign(machines[name] ?? {}, { stamps: { ...done } });
  });
}

export async function runPhases(cluster: Cluster, phases: readonly Phase[]): Promise<void> {
  for (const phase of phases) {
    const hosts = phase.hosts(cluster);
    if (hosts.length === 0) continue;
    await cluster.step(phase.title, () => phase.run(cluster, hosts));
    await recordProgress(cluster);
  }
}

import { error } from "../diagnostics/diagnostic.ts";
import { diagnosticsOf, KeelyardError } from "../diagnostics/failure.ts";
import { callApi, findLeader } from "./api.ts";
import type { Backup } from "./backup-file.ts";
import { checkFoundation, foundationOf } from "./checks/change.ts";
import { checkHosts } from "./checks/hosts.ts";
import { checkNfsMove } from "./checks/volumes.ts";
import type { Cluster } from "./cluster.ts";
import { completeCluster, markRebuilds, recordFinished, recordUnfinished } from "./converge.ts";
import { authorityOf } from "./facts.ts";
import { gatherFacts } from "./gather-facts.ts";
import { Host } from "./host.ts";
import { type Phase, runPhases } from "./phase.ts";
import { claimHosts } from "./phases/claim-hosts.ts";
import { initialize } from "./phases/init-control-plane.ts";
import { installPackages } from "./phases/install-packages.ts";
import { keepHostKeys } from "./phases/keep-host-keys.ts";
import { awaitSystemServices } from "./phases/system-services.ts";
import { notReset, reset } from "./retire.ts";
import {
  makeSafetyCopy,
  moveSnapshotIntoPlace,
  receiveSnapshot,
  safetyFolder,
  unpackSnapshot,
} from "./scripts/restore.ts";
import { installNode, restartKubelet } from "./scripts/runtime.ts";
import { putFile, sh } from "./ssh/script.ts";

/** Throws unless the machines can take a backup. `replace` names those that were reinstalled. It changes nothing. */
export async function checkRestore(cluster: Cluster, replace: readonly string[]): Promise<void> {
  markRebuilds(cluster, replace);
  await gatherFacts(cluster, { beforeChange: true });
  const unbuilt = cluster.members
    .filter(({ machine }) => machine.state !== "running")
    .map(({ name, machine }) =>
      error("host-unreachable", `${name} is ${machine.state}`, {
        hint: "run `keelyard apply` first: it makes and starts the machines",
      }),
    );
  const problems = [...unbuilt, ...checkHosts(cluster), ...checkFoundation(cluster), ...checkNfsMove(cluster)];
  if (problems.length > 0) throw new KeelyardError(problems);
}

/** Proves that the first control plane can start from the backup, while the cluster is still untouched. */
function prepareSnapshot(backup: Backup): Phase {
  async function prepare(cluster: Cluster, host: Host): Promise<void> {
    const { settings, desired } = cluster;
    if (!host.joined) {
      await claimHosts.run(cluster, [host]);
      await host.change("installing packages", installNode(settings, settings.version, cluster.wanted(host).host));
    }
    // etcd's member needs the name and address that the machine will have after its reset.
    const afterReset = new Host(cluster.transport, host.machine, undefined, false);
    afterReset.facts = host.facts;
    await host.ask("sending the snapshot", receiveSnapshot, backup.snapshot);
    await host.change("unpacking the snapshot", unpackSnapshot(desired, afterReset.placed));
  }
  return {
    title: "unpack the snapshot",
    hosts: ({ controlPlanes }) => controlPlanes.slice(0, 1),
    run: (cluster, hosts) => cluster.each(hosts, (host) => prepare(cluster, host)),
  };
}

/** Each restore makes a copy of its own, since one that is run again finds the backup's data in place of the cluster's. */
const copyPresentData: Phase = {
  title: "copy the present data",
  hosts: ({ hosts }) => hosts.filter((host) => host.facts?.occupied && !host.foreign && host.machine.role !== "nfs"),
  async run(cluster, hosts) {
    const folder = `${safetyFolder}/${new Date().toISOString().replace(/[-:]/g, "")}`;
    await cluster.each(hosts, (host) => host.change("copying the present data", makeSafetyCopy(folder)));
    cluster.say(`each control plane that had data keeps a copy in ${folder}`);
  },
};

/** Every control plane starts anew. A worker keeps running if it has the backup's authority and the file's version. */
function resetNodes(backup: Backup): Phase {
  const keepsRunning = (cluster: Cluster, host: Host): boolean =>
    !host.leaving &&
    !host.rebuild &&
    !host.isControlPlane &&
    !cluster.lacks(host, "version") &&
    authorityOf(host.facts) === backup.authority;
  return {
    title: "stop the cluster",
    hosts: (cluster) => cluster.hosts.filter((host) => host.machine.role !== "nfs" && !keepsRunning(cluster, host)),
    async run(cluster, hosts) {
      await recordUnfinished(cluster);
      const ours = hosts.filter((host) => host.facts && !host.foreign && host.recorded);
      await cluster.each(ours, (host) => reset(cluster, host));
      cluster.warn(hosts.filter((host) => host.leaving && !ours.includes(host)).map(notReset));
      const foundation = { ...foundationOf(cluster.desired), authority: backup.authority };
      await cluster.updateState((state) => {
        state.foundation = foundation;
        for (const { name } of hosts) delete state.machines[name];
      });
      for (const host of hosts) {
        host.recorded = undefined;
        host.rebuild = undefined;
        host.done = {};
      }
      cluster.hosts = cluster.hosts.filter((host) => !(host.leaving && hosts.includes(host)));
    },
  };
}

function startFrom(backup: Backup): Phase {
  const keys = Object.entries(backup.keys).map(([name, pem]) =>
    putFile(`/etc/kubernetes/pki/${name}`, pem, name.endsWith(".crt") ? "644" : "600"),
  );
  return {
    title: "start the first control plane from the backup",
    hosts: ({ controlPlanes }) => controlPlanes.slice(0, 1),
    run: (cluster, hosts) =>
      cluster.each(hosts, (host) => initialize(cluster, host, sh`${keys}\n${moveSnapshotIntoPlace}`)),
  };
}

/** The backup has Nodes that are gone or about to join again, and lacks those that joined after it. */
const refreshNodes: Phase = {
  title: "bring the Nodes up to date",
  hosts: ({ members }) => members.filter((host) => host.joined),
  async run(cluster, hosts) {
    await findLeader(cluster);
    const stale = [...(cluster.nodes?.keys() ?? [])].filter((name) => !hosts.some(({ nodeName }) => nodeName === name));
    if (stale.length > 0) await callApi(cluster, "deleting stale Nodes", sh`delete node --ignore-not-found ${stale}`);
    const workers = hosts.filter((host) => !host.isControlPlane);
    await cluster.each(workers, (host) => host.change("restarting kubelet", restartKubelet(cluster.settings)));
  },
};

/** Follows `checkRestore`. If it is cut short, it is simply run again. */
export async function restoreCluster(cluster: Cluster, backup: Backup): Promise<void> {
  await cluster.hostKeys.save();
  await runPhases(cluster, [
    prepareSnapshot(backup),
    copyPresentData,
    resetNodes(backup),
    claimHosts,
    keepHostKeys,
    installPackages,
    startFrom(backup),
    refreshNodes,
    ...completeCluster,
  ]);
  await recordFinished(cluster);
  // The data is back, so this is no reason to restore again: the backup may predate the pod network, or its fix.
  await runPhases(cluster, [awaitSystemServices]).catch((thrown) => cluster.warn(diagnosticsOf(thrown)));
  cluster.run.signal.throwIfAborted();
}

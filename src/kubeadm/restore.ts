import { error } from "../diagnostics/diagnostic.ts";
import { KeelyardError } from "../diagnostics/failure.ts";
import { callApi, findLeader } from "./api.ts";
import type { Backup } from "./backup-file.ts";
import { checkFoundation, foundationOf } from "./checks/change.ts";
import { checkHosts } from "./checks/hosts.ts";
import type { Cluster } from "./cluster.ts";
import { etcdFunctions } from "./config/backup-files.ts";
import { initDocuments } from "./config/documents.ts";
import { completeCluster, markRebuilds, recordFinished } from "./converge.ts";
import { authorityOf } from "./facts.ts";
import { gatherFacts } from "./gather-facts.ts";
import type { Host } from "./host.ts";
import { type Phase, runPhases } from "./phase.ts";
import { claimHosts } from "./phases/claim-hosts.ts";
import { initialize } from "./phases/init-control-plane.ts";
import { installPackages } from "./phases/install-packages.ts";
import { notReset, reset } from "./retire.ts";
import { configFile, withConfig } from "./scripts/kubeadm.ts";
import { restartKubelet } from "./scripts/runtime.ts";
import { putFile, sh } from "./ssh/script.ts";

const stage = "/var/lib/keelyard/restore";
const setAside = "/var/lib/keelyard/before-restore";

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
  const problems = [...unbuilt, ...checkHosts(cluster), ...checkFoundation(cluster)];
  if (problems.length > 0) throw new KeelyardError(problems);
}

/** Every control plane starts anew. A worker keeps running if it has the backup's authority and the file's version. */
function clearNodes(backup: Backup): Phase {
  const fits = (cluster: Cluster, host: Host): boolean =>
    !host.leaving &&
    !host.rebuild &&
    !host.isControlPlane &&
    !cluster.lacks(host, "version") &&
    authorityOf(host.facts) === backup.authority;
  return {
    title: "stop the cluster",
    hosts: (cluster) => cluster.hosts.filter((host) => host.machine.role !== "nfs" && !fits(cluster, host)),
    async run(cluster, hosts) {
      const keep = sh`if [ -d /var/lib/etcd/member ]; then
          rm -rf ${setAside}; mkdir -p -m 700 ${setAside}; cp -a /var/lib/etcd /etc/kubernetes/pki ${setAside}
        fi`;
      const ours = hosts.filter((host) => host.facts && !host.foreign && host.recorded);
      await cluster.each(ours, (host) => host.change("setting the present data aside", keep));
      await cluster.each(ours, (host) => reset(cluster, host));
      cluster.warnings.push(...hosts.filter((host) => host.leaving && !ours.includes(host)).map(notReset));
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

/** The revision is raised, as etcd's recovery guide asks, so that whatever still watches sees that it must start over. */
function startFrom(backup: Backup): Phase {
  return {
    title: "start the first control plane from the backup",
    hosts: ({ controlPlanes }) => controlPlanes.slice(0, 1),
    run: (cluster, hosts) =>
      cluster.each(hosts, async (host) => {
        const peer = `https://${host.nodeAddress}:2380`;
        await host.ask(
          "sending the snapshot",
          sh`rm -rf ${stage}; mkdir -p -m 700 ${stage}; cat >${stage}/etcd.db`,
          backup.snapshot,
        );
        await host.change(
          "unpacking the snapshot",
          sh`${withConfig(initDocuments(cluster.desired, host.placed))}
            ${etcdFunctions}
            kubeadm config images pull --config ${configFile}
            etcd_image=$(kubeadm config images list --config ${configFile} | grep /etcd:)
            in_etcd_image etcdutl snapshot restore ${stage}/etcd.db --data-dir ${stage}/etcd --bump-revision 1000000000 --mark-compacted \\
              --name ${host.nodeName} --initial-cluster ${`${host.nodeName}=${peer}`} --initial-advertise-peer-urls ${peer}`,
        );
        const keys = Object.entries(backup.keys).map(([name, pem]) =>
          putFile(`/etc/kubernetes/pki/${name}`, pem, name.endsWith(".crt") ? "644" : "600"),
        );
        const restore = sh`${keys}
          mkdir -p -m 700 /var/lib/etcd; mv ${stage}/etcd/member /var/lib/etcd/; rm -r ${stage}`;
        await initialize(cluster, host, restore);
      }),
  };
}

/** The backup has Nodes that are gone or about to join again, and lacks those that joined after it. */
const reuniteNodes: Phase = {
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
  await cluster.updateState((state) => Object.assign(state, { settled: false }));
  await cluster.hostKeys.save();
  await runPhases(cluster, [
    clearNodes(backup),
    claimHosts,
    installPackages,
    startFrom(backup),
    reuniteNodes,
    ...completeCluster,
  ]);
  await recordFinished(cluster);
}

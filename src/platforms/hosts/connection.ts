import type { Diagnostic } from "../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../diagnostics/failure.ts";
import { type Goal, inSequence, joinFindings, type Plan } from "../../engine/plan.ts";
import type { Run } from "../../engine/run.ts";
import { stateLost } from "../../engine/state-lost.ts";
import { checkHosts } from "../../kubeadm/checks/hosts.ts";
import { Cluster } from "../../kubeadm/cluster.ts";
import { connectKubeadm } from "../../kubeadm/connection.ts";
import { gatherFacts } from "../../kubeadm/gather-facts.ts";
import type { Machines } from "../../kubeadm/machine.ts";
import { type Owner, readOwner } from "../../kubeadm/owner.ts";
import { clustersOf } from "../../spec/fleet.ts";
import type { Adoption, AdoptionRequest, Checkup, Connection } from "../platform.ts";
import { hostsCluster, machinesOf } from "./schema.ts";

async function checkUp(cluster: Cluster): Promise<Checkup[]> {
  const hosts = cluster.hosts.filter((host) => !host.leaving);
  await cluster.step("check the machines", () => gatherFacts(cluster, { hosts, tryOnce: true }));
  if (!cluster.isLive) return [];
  const found = `${hosts.filter((host) => host.facts).length} of ${hosts.length} answer over SSH`;
  return [{ subject: `the machines of ${cluster.name}`, found, diagnostics: checkHosts(cluster) }];
}

/** The marks on a cluster's control planes that name this fleet, environment and cluster. */
async function marksOn(cluster: Cluster): Promise<Owner[]> {
  const { run, name, controlPlanes } = cluster;
  await gatherFacts(cluster, { hosts: controlPlanes, tryOnce: true });
  if (controlPlanes.every((host) => host.failure)) throw new KeelyardError(controlPlanes[0]?.failure ?? []);
  return controlPlanes
    .flatMap(({ facts }) => readOwner(facts?.owner) ?? [])
    .filter(
      (owner) => owner.fleet === run.mark.fleet && owner.environment === run.mark.environment && owner.cluster === name,
    );
}

export function connectHosts(run: Run): Connection {
  const declared = clustersOf(run.fleet, hostsCluster);
  const known = [...declared, ...(run.applied ? clustersOf(run.applied, hostsCluster) : [])];

  async function describe(cluster: string): Promise<Machines> {
    const spec = known.find(({ name }) => name === cluster)?.spec;
    return {
      machines: spec ? machinesOf(spec).map(({ machine }) => machine) : [],
      virtualIp: spec?.controlPlane.virtualIp,
    };
  }

  const kubeadm = connectKubeadm(run, { platform: "hosts", disposable: false, describe });
  const { status, access, desired } = kubeadm;

  async function visitAll<Found>(
    names: readonly string[],
    look: (cluster: Cluster) => Promise<Found[]>,
  ): Promise<Found[]> {
    return (await Promise.all(names.map(async (name) => new Cluster(run, await desired(name)).use(look)))).flat();
  }

  const names = declared.map(({ name }) => name);

  /** Without a record, only the machines can tell that there is nothing to destroy. */
  async function checkUnrecorded({ absent }: Goal): Promise<Diagnostic[]> {
    const marks = run.record.serial === 0 ? await visitAll(absent, marksOn) : [];
    const lost = new Set(marks.map(({ cluster }) => cluster));
    return [...lost].map((cluster) => stateLost(`cluster ${cluster}`, { cluster }));
  }

  async function plan(goal: Goal): Promise<Plan> {
    const { clusters, podNetworks, addons } = await kubeadm.plan(goal);
    const applyStages = inSequence([clusters.apply, podNetworks.apply, addons.apply]);
    const destroyStages = inSequence([addons.remove, podNetworks.remove, clusters.remove]);
    const findings = joinFindings([clusters, podNetworks, addons, { diagnostics: await checkUnrecorded(goal) }]);
    return { ...findings, stages: [...applyStages, ...destroyStages] };
  }

  async function adopt({ matches }: AdoptionRequest): Promise<Adoption> {
    const marks = await visitAll(names.filter(matches), marksOn);
    const clusters = [...new Set(marks.filter(({ id }) => id === run.mark.id).map(({ cluster }) => cluster))];
    const commit = async (): Promise<void> => void (await Promise.all(clusters.map(kubeadm.adopt)));
    return { clusters, differences: [], choices: {}, diagnostics: [], commit };
  }

  return {
    observe: async () => ({
      layout: { choices: {}, diagnostics: [] },
      plan,
      choicesAfter: async () => run.record.choices,
      adopt,
    }),
    status,
    access,
    desired,
    doctor: () => visitAll(names, checkUp),
    markIds: async () => (await visitAll(names, marksOn)).map(({ id }) => id),
  };
}

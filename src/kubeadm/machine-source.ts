import type { Goal, PartPlan } from "../engine/plan.ts";
import type { PlatformStatus } from "../engine/status.ts";
import type { ClusterAccess } from "../kubernetes/access.ts";
import type { DesiredCluster, Machines } from "./machine.ts";

/** What a platform tells `connectKubeadm`. The clusters' settings are read from the fleet. */
export interface MachineSource {
  platform: string;
  /** The platform makes the machines and deletes them, so nothing on them is reset when the cluster goes. */
  disposable: boolean;
  /**
   * The machines that the file asks for, as they are now. It is called when planning, and again once they
   * have been made. For a cluster that has left the file, they are those of `run.applied`.
   */
  describe(cluster: string): Promise<Machines>;
}

/** In the order in which they are applied. */
export interface KubeadmPlan {
  clusters: PartPlan;
  podNetworks: PartPlan;
  addons: PartPlan;
}

/** The kubeadm clusters of one platform. In a rehearsal every method reports its SSH steps as skipped. */
export interface KubeadmConnection {
  plan(goal: Goal): Promise<KubeadmPlan>;
  status(clusters: readonly string[]): Promise<PlatformStatus>;
  access(cluster: string, use?: "own"): Promise<ClusterAccess | undefined>;
  desired(cluster: string): Promise<DesiredCluster>;
  /**
   * The `authorized_keys` lines for a new machine. A key that Keelyard has to make is made and stored on the first call
   * after approval; before that, the list is empty.
   */
  authorizedKeys(cluster: string): Promise<string[]>;
  /**
   * Call before a machine is deleted: drains it, takes it out of etcd and the API, and forgets its host key. It works
   * for a dead machine, does nothing for one that never joined, and throws rather than lose quorum or break a budget.
   */
  retire(cluster: string, machine: string): Promise<void>;
  /** Drains a machine, lets `restart` take it down and up, waits until it is Ready, and lets pods back on it. */
  whileDrained(cluster: string, machine: string, restart: () => Promise<void>): Promise<void>;
  /** Waits until a machine that was just started lets us in and, if it is a control plane, serves the API. */
  awaitMachine(cluster: string, machine: string): Promise<void>;
  /** Takes from a machine the keys that Keelyard gave this user, apart from those that it signs in with now. */
  revokeFormerKeys(cluster: string, machine: string, user: string): Promise<void>;
  /** Call before making a machine. */
  forgetHostKey(cluster: string, machine: string): Promise<void>;
  /** Call before a start at which cloud-init will treat a machine as new. */
  expectFirstBoot(cluster: string, machine: string): Promise<void>;
  /** Call once a lost record has been written again: rebuilds the cluster's notes from machines that bear our mark. */
  adopt(cluster: string): Promise<void>;
  /** Call once the last machine of a disposable cluster is gone: drops its keys, kubeconfig and notes. */
  forgetCluster(cluster: string): Promise<void>;
}

import type { Run } from "../engine/run.ts";
import { refuseNewer } from "../state/problems.ts";
import type { Machine } from "./machine.ts";
import type { Stamps } from "./stamps.ts";

/** A machine that Keelyard has begun to change, with the labels and taints that it last gave the Node. */
export interface MachineNote extends Omit<Machine, "state"> {
  /** What it held when it was last complete. Plans use it for a machine that can't be asked. */
  stamps?: Stamps;
}

/** What the cluster was made with, and keeps for good. */
export interface Foundation {
  endpoint: string;
  pods: string;
  services: string;
  cni: string;
  /** The hash of its certificate authority's key. Only a restore changes it. */
  authority?: string;
}

/** One cluster's part of the record. */
export interface Notes {
  version: 1;
  hostKeys: Record<string, string>;
  machines: Record<string, MachineNote>;
  /** Set once the first control plane has run. */
  foundation?: Foundation;
  /** SERVER:PATH of its StorageClass, on our server or the user's. */
  nfs?: string;
  /** A join token may be in the cluster. */
  inviting?: boolean;
  /** The last apply ran to its end. */
  settled?: boolean;
}

export function unitId(cluster: string): string {
  return `kubeadm/${cluster}`;
}

export function storedFile(cluster: string, name: "ssh-key" | "kubeconfig"): string {
  return `kubeadm/${cluster}/${name}`;
}

export function readNotes(run: Run, cluster: string): Readonly<Notes> | undefined {
  const notes = run.record.units[unitId(cluster)] as Notes | undefined;
  refuseNewer(`the record of ${cluster}`, notes, 1);
  return notes;
}

export async function updateNotes(run: Run, cluster: string, change: (notes: Notes) => void): Promise<void> {
  await run.updateRecord((record) => {
    record.units[unitId(cluster)] ??= { version: 1, hostKeys: {}, machines: {} } satisfies Notes;
    change(record.units[unitId(cluster)] as Notes);
  });
}

export async function forgetCluster(run: Run, cluster: string): Promise<void> {
  await run.store.removeFile(storedFile(cluster, "kubeconfig"));
  await run.store.removeFile(storedFile(cluster, "ssh-key"));
  await run.updateRecord((record) => delete record.units[unitId(cluster)]);
}

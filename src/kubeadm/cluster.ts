import pLimit from "p-limit";
import type { Diagnostic } from "../diagnostics/diagnostic.ts";
import { diagnosticsOf, KeelyardError } from "../diagnostics/failure.ts";
import type { Run } from "../engine/run.ts";
import { runStep } from "../engine/step.ts";
import type { NodeState } from "../kubernetes/nodes.ts";
import { compareNames } from "../spec/names.ts";
import { Host } from "./host.ts";
import { type Blueprint, labelsOf, type Machine, taintsOf } from "./machine.ts";
import { type MachineNote, type Notes, readNotes, unitId, updateNotes } from "./notes.ts";
import { HostKeys } from "./ssh/host-keys.ts";
import { Network } from "./ssh/network.ts";
import { type Stamps, wantedStamps } from "./stamps.ts";

export interface KubeNode extends NodeState {
  /** Keelyard cordoned it, and has not let pods back yet. */
  drained: boolean;
  taints: { key: string; value?: string; effect: string }[];
}

/** OpenSSH starts to drop connections once 10 have not signed in, which a bastion would see. */
const hostsAtOnce = 10;

/** A cluster for the length of one operation: what the file wants, and what has been found. */
export class Cluster {
  readonly run: Run;
  readonly hostKeys: HostKeys;
  readonly network: Network;
  /** Those of the file in its order, then those that have left it. */
  hosts: Host[];
  /** The control plane that speaks to the API and to etcd for us. Undefined while none answers. */
  leader: Host | undefined;
  /** Undefined while the API has not answered. */
  nodes: Map<string, KubeNode> | undefined;
  readonly warnings: Diagnostic[] = [];
  /** As its platform describes it. */
  readonly written: Blueprint;

  constructor(run: Run, blueprint: Blueprint, hostKeys = new HostKeys(run, blueprint.name)) {
    this.run = run;
    this.written = blueprint;
    this.hostKeys = hostKeys;
    this.network = new Network(run, blueprint, hostKeys);
    const noted = structuredClone(this.notes?.machines ?? {});
    const left = Object.values(noted).filter(({ name }) => !blueprint.machines.some((one) => one.name === name));
    left.sort((one, other) => compareNames(one.name, other.name));
    this.hosts = [
      ...blueprint.machines.map((machine) => new Host(this.network, machine, noted[machine.name], false)),
      ...left.map((note) => new Host(this.network, machineOf(note), note, true)),
    ];
  }

  get name(): string {
    return this.written.name;
  }

  get settings(): Blueprint["settings"] {
    return this.written.settings;
  }

  get notes(): Readonly<Notes> | undefined {
    return readNotes(this.run, this.name);
  }

  /** With the names and addresses that the machines have turned out to have. */
  get blueprint(): Blueprint {
    const machines = this.hosts.filter((host) => !host.leaving).map((host) => host.placed);
    return { ...this.written, machines };
  }

  /** The control planes and workers that the file lists. */
  get members(): Host[] {
    return this.hosts.filter((host) => !host.leaving && host.machine.role !== "nfs");
  }

  get controlPlanes(): Host[] {
    return this.members.filter((host) => host.isControlPlane);
  }

  get workers(): Host[] {
    return this.members.filter((host) => !host.isControlPlane);
  }

  /** The control planes that hold the cluster now, whatever the file says of them. */
  get holders(): Host[] {
    return this.hosts.filter((host) => host.joined && (host.note ?? host.machine).role === "controlPlane");
  }

  wanted(host: Host): Stamps {
    return wantedStamps(host.machine.role === "nfs" ? this.blueprint : this.written, host.machine);
  }

  lacks(host: Host, aspect: keyof Stamps): boolean {
    return host.held[aspect] !== this.wanted(host)[aspect];
  }

  remember(change: (notes: Notes) => void): Promise<void> {
    return updateNotes(this.run, this.name, change);
  }

  say(message: string): void {
    this.run.emit({ kind: "note", cluster: this.name, message });
  }

  async step<Value>(step: string, work: () => Promise<Value>): Promise<Value> {
    this.run.signal.throwIfAborted();
    return runStep(this.run, { unit: unitId(this.name), cluster: this.name, step }, work);
  }

  skip(step: string): void {
    const reason = "it needs a running machine";
    this.run.emit({ kind: "skipped", unit: unitId(this.name), cluster: this.name, step, reason });
  }

  /** Works on hosts side by side. One failure stops no other, and all are reported. */
  async each(hosts: readonly Host[], work: (host: Host) => Promise<unknown>): Promise<void> {
    const limit = pLimit(hostsAtOnce);
    const results = await Promise.allSettled(hosts.map((host) => limit(() => work(host))));
    this.run.signal.throwIfAborted();
    const problems = results.flatMap((result) => (result.status === "rejected" ? diagnosticsOf(result.reason) : []));
    if (problems.length > 0) throw new KeelyardError(problems);
  }

  /** Runs an operation, and hangs up. */
  async use<Value>(operation: (cluster: Cluster) => Promise<Value>): Promise<Value> {
    try {
      return await operation(this);
    } finally {
      await this.network.close();
    }
  }
}

function machineOf({ stamps: _, ...machine }: MachineNote): Machine {
  return { ...machine, state: "running" };
}

/** The cluster as the record has it, for work on machines that the file lists otherwise or no more. */
export function recordedCluster(run: Run, blueprint: Blueprint, hostKeys?: HostKeys): Cluster {
  const machines = Object.values(readNotes(run, blueprint.name)?.machines ?? {}).map((note): Machine => {
    const listed = blueprint.machines.find(({ name }) => name === note.name);
    return { ...machineOf(note), ...(listed && { hostKey: listed.hostKey, sshPort: listed.sshPort }) };
  });
  return new Cluster(run, { ...blueprint, machines }, hostKeys);
}

/** What the record is to say of a host once it is as the file wants it. */
export function noteOf(cluster: Cluster, host: Host): MachineNote {
  const { state: _, ...machine } = host.placed;
  return {
    ...machine,
    labels: labelsOf(host.machine),
    taints: taintsOf(cluster.written, host.machine),
    stamps: host.held,
  };
}

import { isDeepStrictEqual } from "node:util";
import type { Change } from "../../../../engine/change.ts";
import type { Blueprint, Machine } from "../blueprint.ts";
import { withCluster } from "../cluster/connect.ts";
import { drainMachines, forgetNode, joinNodes } from "../cluster/nodes.ts";
import { type LiveMachine, liveMachines } from "../live-machines.ts";
import { writeNotes } from "../notes.ts";
import { converge, type Job, notesOf, pollingFor, step } from "./job.ts";
import { buildOf } from "./settings.ts";

export function isMachine({ type }: Pick<Change, "type">): boolean {
  return type === "google_compute_instance";
}

/** The recorded workers that the file now wants built otherwise. */
export function outdatedWorkers(recorded: Blueprint, wanted: Blueprint): Machine[] {
  return recorded.workers.filter((worker) => {
    const next = wanted.workers.find(({ name }) => name === worker.name);
    return next && !isDeepStrictEqual(buildOf(worker), buildOf(next));
  });
}

function machinesOf(job: Job): Promise<LiveMachine[]> {
  const { blueprint, assets } = notesOf(job);
  return liveMachines(job.run, blueprint.project, assets.infraId);
}

/** One that is about to be rebuilt is not waited for: that it can't join may be the very reason. */
export async function joinWorkers(job: Job, doomed: readonly Machine[] = []): Promise<void> {
  const { run, name } = job;
  const { blueprint } = notesOf(job);
  await withCluster(run, name, "approve the workers' certificates", async (kube) => {
    const machines = await machinesOf(job);
    const awaited = blueprint.workers.filter((worker) => !doomed.some((other) => other.name === worker.name));
    const workers = machines.filter((machine) => awaited.some((worker) => worker.name === machine.name));
    await joinNodes(kube, { machines, workers }, pollingFor(run, 30));
  });
  await writeNotes(run, name, { joining: undefined });
}

/** Drains these workers one at a time, has `remove` delete them, and takes their Nodes out of the cluster. */
async function retire(job: Job, names: readonly string[], remove: () => Promise<unknown>): Promise<void> {
  const { run, name } = job;
  const leaving = (await machinesOf(job)).filter((machine) => names.includes(machine.name));
  await withCluster(run, name, "drain the workers that go", async (kube) => {
    const polling = pollingFor(run, 15 * leaving.length);
    await step(run, name, `drain ${names.join(", ")}`, () => drainMachines(kube, leaving, polling));
  });
  await remove();
  await withCluster(run, name, "delete the Nodes of the workers that go", async (kube) => {
    for (const machine of leaving) await forgetNode(kube, machine);
  });
}

/** The record keeps the old build until the old machine is gone, so a later run still knows to replace it. */
async function replaceWorker(job: Job, next: Machine, doomed: readonly Machine[]): Promise<void> {
  const notes = notesOf(job);
  const { workers } = notes.blueprint;
  const having = (list: Machine[]): Blueprint => ({ ...notes.blueprint, workers: list });
  const others = having(workers.filter(({ name }) => name !== next.name));
  await retire(job, [next.name], () => converge(job, { notes: { ...notes, blueprint: others } }));
  const blueprint = having(workers.map((worker) => (worker.name === next.name ? next : worker)));
  await writeNotes(job.run, job.name, { blueprint, joining: true });
  await converge(job);
  await joinWorkers(job, doomed);
}

/** Converges a cluster that has workers. New ones join before old ones leave, so that the pods have somewhere to go. */
export async function resize(job: Job): Promise<void> {
  const { run, name, replace } = job;
  const deletions = await converge(job, { except: (change) => isMachine(change) && change.action === "delete" });
  if (notesOf(job).joining) await step(run, name, "wait for the new workers", () => joinWorkers(job, replace));
  const leaving = deletions.map((change) => change.name);
  if (leaving.length > 0) await retire(job, leaving, () => converge(job));
  for (const [index, worker] of replace.entries()) {
    await step(run, name, `replace ${worker.name}`, () => replaceWorker(job, worker, replace.slice(index + 1)));
  }
}

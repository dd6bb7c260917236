import type { Polling } from "../../../../base/poll.ts";
import type { Change } from "../../../../engine/change.ts";
import { runStep } from "../../../../engine/step.ts";
import type { Pass } from "../../../../engine/unit.ts";
import type { GcpRun } from "../../run.ts";
import type { Machine } from "../blueprint.ts";
import { applyAll, openClusterRoot } from "../cluster-root.ts";
import type { OpenshiftCluster } from "../groups.ts";
import { loadAssets } from "../installer/assets.ts";
import { type AssetFacts, type Notes, readNotes, unitOf } from "../notes.ts";

/** One apply's work on one cluster. All else that a stage needs is in the record, so any run can pick it up. */
export interface Job extends OpenshiftCluster {
  run: GcpRun;
  confirm: Pass["confirm"];
  /** The workers to rebuild, as they will be. */
  replace: readonly Machine[];
}

/** The notes as they now stand, for every stage after the first. */
export function notesOf({ run, name }: Job): Notes & { assets: AssetFacts } {
  const notes = readNotes(run, name);
  if (!notes?.assets) throw new Error(`the record holds no assets of ${name}`);
  return { ...notes, assets: notes.assets };
}

export function pollingFor(run: GcpRun, minutes: number): Polling {
  return { signal: run.signal, timeoutMs: minutes * 60_000, intervalMs: run.client.pollMs * 2 };
}

/** Shows a piece of work as a step. */
export async function step(run: GcpRun, cluster: string, title: string, work: () => Promise<void>): Promise<void> {
  run.signal.throwIfAborted();
  await runStep(run, { unit: unitOf(cluster), cluster, step: title }, work);
}

export interface Convergence {
  /** In place of the recorded ones. */
  notes?: Notes;
  signedUrl?: string;
  /** Leaves the changes that it picks for later. */
  except?(change: Change): boolean;
}

/** Brings the cluster's resources in line with its notes. Gives the changes that were left for later. */
export async function converge(job: Job, { notes, signedUrl, except }: Convergence = {}): Promise<Change[]> {
  const { run, name, confirm } = job;
  const root = await openClusterRoot(run, notes ?? notesOf(job), { files: await loadAssets(run, name), signedUrl });
  const changes = await root.plan();
  const later = changes.filter((change) => except?.(change));
  await applyAll(
    run,
    root,
    changes.filter((change) => !later.includes(change)),
    confirm,
  );
  return later;
}

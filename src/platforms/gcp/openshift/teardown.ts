import type { Diagnostic } from "../../../diagnostics/diagnostic.ts";
import type { Change } from "../../../engine/change.ts";
import type { Confirm } from "../../../engine/plan.ts";
import type { Root } from "../../../tofu/root.ts";
import { operateAll, pathOf } from "../api/compute.ts";
import { balancerOf } from "../leftovers/ownership.ts";
import { sweep, warnOfHostRules } from "../leftovers/sweep.ts";
import type { GcpRun } from "../run.ts";
import { applyAll, openEmptyRoot, rootIdOf } from "./cluster-root.ts";
import { removeGatherDir } from "./install/bootstrap.ts";
import { step } from "./install/job.ts";
import { removeAssets } from "./installer/assets.ts";
import { deleteAccounts, deleteBucket, findLeftovers, leftoverDeletions } from "./leftovers.ts";
import { clusterInstances } from "./live-machines.ts";
import { type Notes, writeNotes } from "./notes.ts";

/** All that a cluster consists of. */
export interface Removal {
  notes: Notes;
  root: Root;
  /** The root's own. */
  deletions: Change[];
  /** Those, and one for each thing that the cluster made itself. */
  changes: Change[];
  diagnostics: Diagnostic[];
}

export async function planRemoval(run: GcpRun, notes: Notes): Promise<Removal> {
  const { blueprint, assets, removing } = notes;
  const root = await openEmptyRoot(run, blueprint.name);
  const deletions = await root.plan();
  if (!assets) return { notes, root, deletions, changes: deletions, diagnostics: [] };
  const leftovers = await findLeftovers(run, blueprint, assets.infraId, removing?.balancers ?? []);
  const changes = [...deletions, ...leftoverDeletions(leftovers)];
  return { notes, root, deletions, changes, diagnostics: warnOfHostRules(leftovers) };
}

async function removeResources(
  run: GcpRun,
  { notes, root, deletions }: Removal,
  infraId: string,
  confirm: Confirm,
): Promise<void> {
  const { blueprint } = notes;
  const { name, project } = blueprint;
  const known = notes.removing?.balancers ?? [];
  await writeNotes(run, name, { removing: { balancers: known } });
  // A running cluster would make again whatever is deleted.
  await step(run, name, "stop the machines", async () => {
    const running = (await clusterInstances(run, project, infraId)).filter(({ status }) => status === "RUNNING");
    const stops = running.map(({ selfLink }) => `${pathOf(selfLink)}/stop`);
    await operateAll(run, "POST", stops);
  });
  const leftovers = await findLeftovers(run, blueprint, infraId, known);
  const balancers = new Set([...known, ...leftovers.items.flatMap((item) => balancerOf(item) ?? [])]);
  await writeNotes(run, name, { removing: { balancers: [...balancers] } });
  // These use the root's machines and network, and the root's machines use the disks.
  await step(run, name, "delete the cluster's own load balancers and machines", () => sweep(run, leftovers));
  await applyAll(run, root, deletions, confirm);
  await step(run, name, "delete the cluster's volumes, registry and accounts", async () => {
    await sweep(run, { ...leftovers, items: leftovers.disks });
    for (const bucket of leftovers.buckets) await deleteBucket(run, bucket);
    await deleteAccounts(run, project, leftovers.accounts);
  });
}

/** The notes go last, so that a run that is cut short anywhere can be finished. */
export async function tearDown(run: GcpRun, removal: Removal, confirm: Confirm): Promise<void> {
  const { blueprint, assets } = removal.notes;
  confirm(removal.changes);
  if (assets) await removeResources(run, removal, assets.infraId, confirm);
  await run.store.removeTofuState(rootIdOf(blueprint.name));
  await removeAssets(run, blueprint.name);
  await removeGatherDir(run, blueprint.name);
  await writeNotes(run, blueprint.name, undefined);
}

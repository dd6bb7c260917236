import type { Change } from "../../../../engine/change.ts";
import type { Pass } from "../../../../engine/unit.ts";
import type { Root } from "../../../../tofu/root.ts";
import { operateAll, pathOf } from "../../api/compute.ts";
import { awaitOperations } from "../../api/operations.ts";
import type { GcpRun } from "../../run.ts";
import { applyAll, openEmptyRoot, rootIdOf } from "../cluster-root.ts";
import { removeGatherDir } from "../install/bootstrap.ts";
import { step } from "../install/job.ts";
import { removeAssets } from "../installer/assets.ts";
import { clusterInstances } from "../live-machines.ts";
import { type Notes, unitOf, writeNotes } from "../notes.ts";
import { findLeftovers, type Leftover, type Leftovers } from "./leftovers.ts";
import { removeAccounts, removeBucket } from "./sweep.ts";

/** All that a cluster consists of. */
export interface Removal {
  notes: Notes;
  root: Root;
  /** The root's own. */
  deletions: Change[];
  /** Those, and one for each thing that the cluster made itself. */
  changes: Change[];
}

function everyOne({ dependants, disks, buckets, accounts }: Leftovers): Leftover[] {
  return [...dependants.flat(), ...disks, ...buckets, ...accounts];
}

export async function planRemoval(run: GcpRun, notes: Notes): Promise<Removal> {
  const { blueprint, assets, removing } = notes;
  const { name: cluster } = blueprint;
  const root = await openEmptyRoot(run, cluster);
  const deletions = await root.plan();
  const found = assets ? everyOne(await findLeftovers(run, blueprint, assets.infraId, removing?.balancers ?? [])) : [];
  // Groups of one name stand in several zones.
  const distinct = new Map(found.map((leftover) => [`${leftover.type} ${leftover.name}`, leftover]));
  const own = [...distinct.values()].map(
    ({ type, name }): Change => ({
      ...{ unit: unitOf(cluster), cluster, type, name, guard: cluster },
      action: "delete",
      reason: type === "google_compute_disk" ? "a volume of the cluster, with its data" : "the cluster made it",
    }),
  );
  return { notes, root, deletions, changes: [...deletions, ...own] };
}

async function removeAll(run: GcpRun, leftovers: readonly Leftover[]): Promise<void> {
  await operateAll(
    run,
    "DELETE",
    leftovers.map(({ path }) => path),
  );
}

async function removeResources(
  run: GcpRun,
  { notes, root, deletions }: Removal,
  infraId: string,
  confirm: Pass["confirm"],
): Promise<void> {
  const { blueprint } = notes;
  const { name, project } = blueprint;
  const known = notes.removing?.balancers ?? [];
  await writeNotes(run, name, { removing: { balancers: known } });
  // A running cluster would make again whatever is deleted.
  await step(run, name, "stop the machines", async () => {
    const running = (await clusterInstances(run, project, infraId)).filter(({ status }) => status === "RUNNING");
    await operateAll(
      run,
      "POST",
      running.map(({ selfLink }) => `${pathOf(selfLink)}/stop`),
    );
  });
  const leftovers = await findLeftovers(run, blueprint, infraId, known);
  await writeNotes(run, name, { removing: { balancers: leftovers.balancers } });
  await step(run, name, "delete the cluster's own load balancers and machines", async () => {
    const paths = [...leftovers.dependants.flat(), ...leftovers.disks].map(({ path }) => path);
    if (notes.removing) await awaitOperations(run, run.client, paths);
    for (const batch of leftovers.dependants) await removeAll(run, batch);
  });
  await applyAll(run, root, deletions, confirm);
  await step(run, name, "delete the cluster's volumes, registry and accounts", async () => {
    await removeAll(run, leftovers.disks);
    for (const bucket of leftovers.buckets) await removeBucket(run, bucket);
    await removeAccounts(run, project, leftovers.accounts);
  });
}

/** The notes go last, so that a run that is cut short anywhere can be finished. */
export async function tearDown(run: GcpRun, removal: Removal, confirm: Pass["confirm"]): Promise<void> {
  const { blueprint, assets } = removal.notes;
  confirm(removal.changes);
  if (assets) await removeResources(run, removal, assets.infraId, confirm);
  await run.store.removeTofuState(rootIdOf(blueprint.name));
  await removeAssets(run, blueprint.name);
  await removeGatherDir(run, blueprint.name);
  await writeNotes(run, blueprint.name, undefined);
}

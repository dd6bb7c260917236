import { type Diagnostic, warning } from "../../../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../../../diagnostics/failure.ts";
import type { Change } from "../../../engine/change.ts";
import { runStep } from "../../../engine/step.ts";
import type { Goal, Outcome, Pass, UnitPlan } from "../../../engine/unit.ts";
import { listNames } from "../../../spec/names.ts";
import { operateAll, pathOf } from "../api/compute.ts";
import { settingsOf } from "../api/credentials.ts";
import { awaitOperations } from "../api/operations.ts";
import { isOurs } from "../mark.ts";
import type { GcpRun } from "../run.ts";
import type { RootUnit } from "../unit.ts";
import type { Listed } from "./ownership.ts";
import { leftoverTypes, listCompute } from "./survey.ts";
import { findRemains, type Remains, storeTraces } from "./traces.ts";

const reason = "Kubernetes made it for this cluster";

/** What lies in a Shared VPC's host project is its owner's to delete. */
function isAtHome(run: GcpRun, { path }: Listed): boolean {
  return path.startsWith(`projects/${settingsOf(run).project}/`);
}

function changesOf(run: GcpRun, unit: string, { trace: { cluster }, items }: Remains): Change[] {
  const changes = items
    .filter((item) => isAtHome(run, item))
    .map(
      ({ collection, name }): Change => ({
        unit,
        cluster,
        type: leftoverTypes[collection] ?? collection,
        name,
        action: "delete",
        reason,
      }),
    );
  // Groups of one name stand in several zones.
  return [...new Map(changes.map((change) => [`${change.type} ${change.name}`, change])).values()];
}

function rulesLeft(run: GcpRun, { trace: { cluster, network }, items }: Remains): Diagnostic[] {
  const names = items.filter((item) => !isAtHome(run, item)).map(({ name }) => name);
  if (names.length === 0) return [];
  const hint = `if they outlive it, ask the owner to run \`gcloud compute firewall-rules delete ${names.join(" ")} --project ${network.split("/")[1]}\``;
  return [
    warning("leftovers-kept", `${cluster} has firewall rules in the host project, which Keelyard leaves`, {
      cluster,
      hint,
    }),
  ];
}

/** GKE gives each volume's disk the labels of its cluster, the mark among them. */
async function disksLeft(run: GcpRun, remains: readonly Remains[]): Promise<Diagnostic[]> {
  const disks = remains.length > 0 ? await listCompute(run, settingsOf(run).project, "disks") : [];
  return remains.flatMap(({ trace: { cluster } }) => {
    const own = disks.filter(
      ({ labels = {} }) =>
        "goog-gke-volume" in labels && labels["goog-k8s-cluster-name"] === cluster && isOurs({ labels }, run.mark),
    );
    if (own.length === 0) return [];
    return warning(
      "leftovers-kept",
      `the disks of ${cluster}'s volumes stay, and are billed: ${listNames(own.map(({ name }) => name))}`,
      {
        cluster,
        notes: own.map(({ selfLink }) => pathOf(selfLink)),
        hint: "delete each with `gcloud compute disks delete`, once its data is not needed",
      },
    );
  });
}

async function sweep(run: GcpRun, { items }: Remains): Promise<void> {
  const own = items.filter((item) => isAtHome(run, item));
  await awaitOperations(
    run,
    run.client,
    own.map(({ path }) => path),
  );
  for (const collection of Object.keys(leftoverTypes)) {
    await operateAll(
      run,
      "DELETE",
      own.flatMap((item) => (item.collection === collection ? [item.path] : [])),
    );
  }
}

/** Adds to a GKE cluster's removal what Kubernetes made for it, which would block that of its subnet and network. */
export function withLeftovers(run: GcpRun, inner: RootUnit): RootUnit {
  async function plan(goal: Goal): Promise<UnitPlan> {
    const planned = await inner.plan(goal);
    const remains = await findRemains(run, inner.root(), goal.absent);
    const kept = [...remains.flatMap((each) => rulesLeft(run, each)), ...(await disksLeft(run, remains))];
    return {
      ...planned,
      changes: [...planned.changes, ...remains.flatMap((each) => changesOf(run, inner.id, each))],
      diagnostics: [...planned.diagnostics, ...kept],
    };
  }

  /** Deletes the clusters alone, since one that runs makes again what is deleted, and then what they have left. */
  async function clear(pass: Pass, before: readonly Remains[], changes: readonly Change[]): Promise<Outcome[]> {
    const names = before.map(({ trace }) => trace.cluster);
    pass.confirm(before.flatMap((each) => changesOf(run, inner.id, each)));
    await storeTraces(
      run,
      names,
      before.map(({ trace }) => trace),
    );
    const failed = (await inner.destroy({ ...pass, changes })).filter(({ ok }) => !ok);
    const gone = names.filter((name) => !failed.some(({ cluster }) => cluster === name));
    const outcomes = (await findRemains(run, inner.root(), gone)).map(async (remains): Promise<Outcome> => {
      const { cluster } = remains.trace;
      const step = { unit: inner.id, cluster, step: "deleting what Kubernetes left behind" };
      const diagnostics = await runStep(run, step, () => sweep(run, remains)).then(
        (): Diagnostic[] => [],
        diagnosticsOf,
      );
      return { cluster, ok: diagnostics.length === 0, diagnostics };
    });
    const stuck = [...failed, ...(await Promise.all(outcomes)).filter(({ ok }) => !ok)];
    await storeTraces(
      run,
      names.filter((name) => !stuck.some(({ cluster }) => cluster === name)),
      [],
    );
    return stuck;
  }

  async function destroy(pass: Pass): Promise<Outcome[]> {
    const changes = pass.changes.filter((change) => change.reason !== reason);
    const remains = await findRemains(run, inner.root(), pass.clusters);
    const needed = remains.some(({ items }) => items.some((item) => isAtHome(run, item)));
    const first = needed ? changes.filter(({ type }) => type.startsWith("google_container_")) : [];
    const stuck = needed ? await clear(pass, remains, first) : [];
    const held = new Set(stuck.map(({ cluster }) => cluster));
    const rest = changes.filter(
      (change) => !first.includes(change) && (change.cluster ? !held.has(change.cluster) : held.size === 0),
    );
    const outcomes = [...stuck, ...(await inner.destroy({ ...pass, changes: rest }))];
    const silent = pass.clusters.filter((name) => !outcomes.some(({ cluster }) => cluster === name));
    return [...outcomes, ...silent.map((cluster) => ({ cluster, ok: true, diagnostics: [] }))];
  }

  return { ...inner, plan, destroy };
}

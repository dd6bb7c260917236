import { type Diagnostic, error, hasErrors } from "../../diagnostics/diagnostic.ts";
import { diagnosticsOf, KeelyardError } from "../../diagnostics/failure.ts";
import type { Goal, Outcome, Pass, Unit, UnitPlan } from "../../engine/unit.ts";
import type { KubeadmRuntime } from "../../kubeadm/machine-source.ts";
import { clientOf } from "./connect.ts";
import { hasSurvivor, type Job, jobsFor, type Situation } from "./jobs.ts";
import type { Inventory } from "./live/inventory.ts";
import { surplusId, unitId, writeNote } from "./notes.ts";
import { Datacenter } from "./preflight/datacenter.ts";
import { preflight, type Subject } from "./preflight/preflight.ts";
import { checkDeletable, type Removal, removalsFor } from "./removals.ts";
import type { Site } from "./site.ts";
import { allOf, carryOut, deleteVm, removeVm } from "./vms/carry-out.ts";
import type { Workshop } from "./vms/workshop.ts";
import { clusterIn, clusterNames, wantedVms } from "./wanted.ts";

async function situationOf(site: Site, kubeadm: KubeadmRuntime, cluster: string): Promise<Situation> {
  const keys = clusterIn(site.run.fleet, cluster)?.spec.ssh.privateKey ? await kubeadm.authorizedKeys(cluster) : [];
  return { run: site.run, inventory: await site.inventory(), replace: new Set(site.replacing), keys };
}

async function checkJobs(site: Site, jobs: Job[]): Promise<Record<Subject, Diagnostic[]>> {
  const orders = jobs.map(({ kind, wanted, live }) => ({
    wanted,
    live,
    host: kind === "update" ? live.host : wanted.host,
    isCloned: kind === "create" || kind === "replace",
  }));
  return preflight(new Datacenter(await clientOf(site.run), await site.inventory()), orders);
}

function planRemovals(
  site: Site,
  inventory: Inventory,
  clusters: readonly string[],
  unit: string,
): UnitPlan & { removals: Removal[] } {
  const all = unit === unitId;
  const removals = clusters.flatMap((cluster) => removalsFor(site.run, inventory, cluster, unit, all));
  const doubts = all ? inventory.doubts.filter(({ cluster = "" }) => clusters.includes(cluster)) : [];
  return {
    removals,
    changes: removals.map(({ change }) => change),
    diagnostics: [...doubts, ...removals.flatMap(({ live }) => (live ? checkDeletable(live) : []))],
  };
}

/** Works on the clusters side by side, from a fresh look. One's failure leaves the others be. */
async function eachCluster(
  site: Site,
  kubeadm: KubeadmRuntime,
  pass: Pass,
  work: (shop: Workshop) => Promise<void>,
): Promise<Outcome[]> {
  const { run } = site;
  const client = await clientOf(run);
  site.forget();
  const attempt = async (cluster: string): Promise<Outcome> => {
    const warnings: Diagnostic[] = [];
    const failures = await work({ run, client, kubeadm, cluster, warnings }).then(() => [], diagnosticsOf);
    return { cluster, ok: failures.length === 0, diagnostics: [...warnings, ...failures] };
  };
  const outcomes = await Promise.all(pass.clusters.map(attempt));
  site.forget();
  return outcomes;
}

function admit(pass: Pass, { changes, diagnostics }: UnitPlan): void {
  if (hasErrors(diagnostics)) throw new KeelyardError(diagnostics);
  pass.confirm(changes);
}

function stateLost(cluster: string): Diagnostic {
  return error("state-lost", `the VMs of ${cluster} exist with this fleet's mark, and the state does not know them`, {
    cluster,
    hint: "restore the state, or rebuild it from the marks with `keelyard adopt '*'`; if they are another fleet's, rename this one",
  });
}

async function planVms(site: Site, kubeadm: KubeadmRuntime, { present, absent, replace }: Goal): Promise<UnitPlan> {
  if (present.length + absent.length === 0) return { changes: [], diagnostics: [] };
  const machines = present
    .flatMap((cluster) => wantedVms(site.run, clusterIn(site.run.fleet, cluster)))
    .flatMap(({ name, group }) => [name, `${group.cluster}/${name}`]);
  for (const name of replace.filter((given) => machines.includes(given))) site.replacing.add(name.replace(/.*\//, ""));
  const inventory = await site.inventory();
  const { record } = site.run;
  const marked = record.serial === 0 ? inventory.namesakes : [...inventory.own.values()];
  const lost = [...present, ...absent].filter(
    (cluster) => !record.clusters[cluster] && marked.some(({ mark }) => mark.cluster === cluster),
  );
  if (lost.length > 0) return { changes: [], diagnostics: lost.map(stateLost) };
  const plans = await Promise.all(present.map(async (name) => jobsFor(await situationOf(site, kubeadm, name), name)));
  const jobs = plans.flatMap((plan) => plan.jobs);
  for (const { wanted, lockedOut } of jobs) if (lockedOut) site.lockedOut.add(wanted.name);
  const removals = planRemovals(site, inventory, absent, unitId);
  const checked = jobs.length > 0 ? Object.values(await checkJobs(site, jobs)).flat() : [];
  return {
    changes: [...jobs.flatMap((job) => job.changes), ...removals.changes],
    diagnostics: [...plans.flatMap((plan) => plan.diagnostics), ...removals.diagnostics, ...checked],
    machines,
  };
}

/** Makes and changes the VMs, before kubeadm; and deletes them with their cluster. */
export function vmUnit(site: Site, kubeadm: KubeadmRuntime): Unit {
  return {
    id: unitId,
    clusters: clusterNames(site.run),
    needs: () => [],
    plan: (goal) => planVms(site, kubeadm, goal),
    apply: (pass) =>
      eachCluster(site, kubeadm, pass, async (shop) => {
        const situation = await situationOf(site, kubeadm, shop.cluster);
        const { jobs, diagnostics } = jobsFor(situation, shop.cluster);
        admit(pass, { changes: jobs.flatMap((job) => job.changes), diagnostics });
        await carryOut(shop, situation, new Datacenter(shop.client, situation.inventory), jobs);
        for (const { wanted } of jobs) {
          site.replacing.delete(wanted.name);
          site.lockedOut.delete(wanted.name);
        }
      }),
    destroy: (pass) =>
      eachCluster(site, kubeadm, pass, async (shop) => {
        const plan = planRemovals(site, await site.inventory(), [shop.cluster], unitId);
        admit(pass, plan);
        await allOf(plan.removals.map(({ name, live }) => deleteVm(shop, name, live)));
        // The notes go last: while one is left, a run that was killed here comes back to this.
        await kubeadm.forgetCluster(shop.cluster);
        for (const { name } of plan.removals) await writeNote(site.run, name, undefined);
      }),
  };
}

/** Deletes the VMs that have left the file, after kubeadm has joined those that take their place. */
export function surplusUnit(site: Site, kubeadm: KubeadmRuntime, after: readonly Unit[]): Unit {
  return {
    id: surplusId,
    clusters: clusterNames(site.run),
    needs: (cluster) => [unitId, ...after.filter((unit) => unit.clusters.includes(cluster)).map(({ id }) => id)],
    async plan({ present }): Promise<UnitPlan> {
      const known = present.filter((cluster) => site.run.record.clusters[cluster]);
      if (known.length === 0) return { changes: [], diagnostics: [] };
      const { changes, diagnostics } = planRemovals(site, await site.inventory(), known, surplusId);
      return { changes, diagnostics };
    },
    apply: (pass) =>
      eachCluster(site, kubeadm, pass, async (shop) => {
        const inventory = await site.inventory();
        const plan = planRemovals(site, inventory, [shop.cluster], surplusId);
        const doubts = inventory.doubts.filter(({ cluster }) => cluster === shop.cluster);
        admit(pass, { ...plan, diagnostics: [...plan.diagnostics, ...doubts] });
        const retire = hasSurvivor({ inventory, replace: site.replacing }, shop.cluster);
        for (const { name, live } of plan.removals) await removeVm(shop, name, live, retire);
      }),
    destroy: async (pass) => pass.clusters.map((cluster) => ({ cluster, ok: true, diagnostics: [] })),
  };
}

import { type Diagnostic, error, hasErrors } from "../../diagnostics/diagnostic.ts";
import { diagnosticsOf, KeelyardError } from "../../diagnostics/failure.ts";
import type { Goal, Outcome, Pass, Unit, UnitPlan } from "../../engine/unit.ts";
import type { KubeadmRuntime } from "../../kubeadm/machine-source.ts";
import { clientOf } from "./connect.ts";
import type { VmInventory } from "./live/inventory.ts";
import { Datacenter } from "./preflight/datacenter.ts";
import { preflight, type Subject } from "./preflight/preflight.ts";
import { setRecordedVm, surplusId, unitId } from "./recorded-vms.ts";
import { checkDeletable, type Removal, removalsFor } from "./removals.ts";
import type { VmCache } from "./vm-cache.ts";
import { keepsControlPlane, type PlanInput, planClusterVms, type VmPlan } from "./vm-plans.ts";
import { applyVmPlans, awaitAll, deleteVm, removeVm } from "./vms/apply.ts";
import type { VmContext } from "./vms/context.ts";
import { clusterIn, clusterNames, wantedVms } from "./wanted.ts";

async function planInputOf(cache: VmCache, kubeadm: KubeadmRuntime, cluster: string): Promise<PlanInput> {
  const keys = clusterIn(cache.run.fleet, cluster)?.spec.ssh.privateKey ? await kubeadm.authorizedKeys(cluster) : [];
  return { run: cache.run, inventory: await cache.inventory(), replace: new Set(cache.replacing), keys };
}

async function checkVmPlans(cache: VmCache, vmPlans: VmPlan[]): Promise<Record<Subject, Diagnostic[]>> {
  const requests = vmPlans.map(({ kind, wanted, live }) => ({
    wanted,
    live,
    host: kind === "update" ? live.host : wanted.host,
    isCloned: kind === "create" || kind === "replace",
  }));
  return preflight(new Datacenter(await clientOf(cache.run), await cache.inventory()), requests);
}

function planRemovals(
  cache: VmCache,
  inventory: VmInventory,
  clusters: readonly string[],
  unit: string,
): UnitPlan & { removals: Removal[] } {
  const all = unit === unitId;
  const removals = clusters.flatMap((cluster) => removalsFor(cache.run, inventory, cluster, unit, all));
  const problems = all ? inventory.problems.filter(({ cluster = "" }) => clusters.includes(cluster)) : [];
  return {
    removals,
    changes: removals.map(({ change }) => change),
    diagnostics: [...problems, ...removals.flatMap(({ live }) => (live ? checkDeletable(live) : []))],
  };
}

/** Works on the clusters side by side, from a fresh look. One's failure leaves the others be. */
async function eachCluster(
  cache: VmCache,
  kubeadm: KubeadmRuntime,
  pass: Pass,
  work: (context: VmContext) => Promise<void>,
): Promise<Outcome[]> {
  const { run } = cache;
  const client = await clientOf(run);
  cache.forget();
  const queues: VmContext["queues"] = new Map();
  const attempt = async (cluster: string): Promise<Outcome> => {
    const warnings: Diagnostic[] = [];
    const failures = await work({ run, client, kubeadm, cluster, warnings, queues }).then(() => [], diagnosticsOf);
    return { cluster, ok: failures.length === 0, diagnostics: [...warnings, ...failures] };
  };
  const outcomes = await Promise.all(pass.clusters.map(attempt));
  cache.forget();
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

async function planVms(cache: VmCache, kubeadm: KubeadmRuntime, { present, absent, replace }: Goal): Promise<UnitPlan> {
  if (present.length + absent.length === 0) return { changes: [], diagnostics: [] };
  const machines = present
    .flatMap((cluster) => wantedVms(cache.run, clusterIn(cache.run.fleet, cluster)))
    .flatMap(({ name, group }) => [name, `${group.cluster}/${name}`]);
  for (const name of replace.filter((given) => machines.includes(given))) cache.replacing.add(name.replace(/.*\//, ""));
  const inventory = await cache.inventory();
  const { record } = cache.run;
  const marked = record.serial === 0 ? inventory.withFleetName : [...inventory.own.values()];
  const lost = [...present, ...absent].filter(
    (cluster) => !record.clusters[cluster] && marked.some(({ mark }) => mark.cluster === cluster),
  );
  if (lost.length > 0) return { changes: [], diagnostics: lost.map(stateLost) };
  const plans = await Promise.all(
    present.map(async (name) => planClusterVms(await planInputOf(cache, kubeadm, name), name)),
  );
  const vmPlans = plans.flatMap((plan) => plan.vmPlans);
  for (const { wanted, lockedOut } of vmPlans) if (lockedOut) cache.lockedOut.add(wanted.name);
  const removals = planRemovals(cache, inventory, absent, unitId);
  const checked = vmPlans.length > 0 ? Object.values(await checkVmPlans(cache, vmPlans)).flat() : [];
  return {
    changes: [...vmPlans.flatMap((vmPlan) => vmPlan.changes), ...removals.changes],
    diagnostics: [...plans.flatMap((plan) => plan.diagnostics), ...removals.diagnostics, ...checked],
    machines,
  };
}

/** Makes and changes the VMs, before kubeadm; and deletes them with their cluster. */
export function vmUnit(cache: VmCache, kubeadm: KubeadmRuntime): Unit {
  return {
    id: unitId,
    clusters: clusterNames(cache.run),
    needs: () => [],
    plan: (goal) => planVms(cache, kubeadm, goal),
    apply: (pass) =>
      eachCluster(cache, kubeadm, pass, async (context) => {
        const input = await planInputOf(cache, kubeadm, context.cluster);
        const { vmPlans, diagnostics } = planClusterVms(input, context.cluster);
        admit(pass, { changes: vmPlans.flatMap((vmPlan) => vmPlan.changes), diagnostics });
        await applyVmPlans(context, input, new Datacenter(context.client, input.inventory), vmPlans);
        for (const { wanted } of vmPlans) {
          cache.replacing.delete(wanted.name);
          cache.lockedOut.delete(wanted.name);
        }
      }),
    destroy: (pass) =>
      eachCluster(cache, kubeadm, pass, async (context) => {
        const plan = planRemovals(cache, await cache.inventory(), [context.cluster], unitId);
        admit(pass, plan);
        await awaitAll(plan.removals.map(({ name, live }) => deleteVm(context, name, live)));
        // The notes go last: while one is left, a run that was killed here comes back to this.
        await kubeadm.forgetCluster(context.cluster);
        for (const { name } of plan.removals) await setRecordedVm(cache.run, name, undefined);
      }),
  };
}

/** Deletes the VMs that have left the file, after kubeadm has joined those that take their place. */
export function surplusUnit(cache: VmCache, kubeadm: KubeadmRuntime, after: readonly Unit[]): Unit {
  return {
    id: surplusId,
    clusters: clusterNames(cache.run),
    needs: (cluster) => [unitId, ...after.filter((unit) => unit.clusters.includes(cluster)).map(({ id }) => id)],
    async plan({ present }): Promise<UnitPlan> {
      const known = present.filter((cluster) => cache.run.record.clusters[cluster]);
      if (known.length === 0) return { changes: [], diagnostics: [] };
      const { changes, diagnostics } = planRemovals(cache, await cache.inventory(), known, surplusId);
      return { changes, diagnostics };
    },
    apply: (pass) =>
      eachCluster(cache, kubeadm, pass, async (context) => {
        const inventory = await cache.inventory();
        const plan = planRemovals(cache, inventory, [context.cluster], surplusId);
        const problems = inventory.problems.filter(({ cluster }) => cluster === context.cluster);
        admit(pass, { ...plan, diagnostics: [...plan.diagnostics, ...problems] });
        const retire = keepsControlPlane({ inventory, replace: cache.replacing }, context.cluster);
        for (const { name, live } of plan.removals) await removeVm(context, name, live, retire);
      }),
    destroy: async (pass) => pass.clusters.map((cluster) => ({ cluster, ok: true, diagnostics: [] })),
  };
}

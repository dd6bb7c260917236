import { isDeepStrictEqual } from "node:util";
import { ownAddons } from "../../../addons/addon.ts";
import { type AddonSource, planAddons } from "../../../addons/plan.ts";
import { formatCidr } from "../../../addresses/cidr.ts";
import { type Diagnostic, hasErrors } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../../diagnostics/failure.ts";
import type { Change } from "../../../engine/change.ts";
import {
  type Confirm,
  failedPart,
  forEachCluster,
  type Goal,
  joinParts,
  type PartPlan,
  type Work,
} from "../../../engine/plan.ts";
import { stateLost } from "../../../engine/state-lost.ts";
import { clustersOf, type Fleet } from "../../../spec/fleet.ts";
import { settingsOf } from "../api/credentials.ts";
import { isNamesake, type Marked, readMark } from "../mark.ts";
import { lastPart } from "../names.ts";
import { findSubnet, type NetworkLayout, nodeRangeOf } from "../network/layout.ts";
import { type GcpRun, readProjectNumber } from "../run.ts";
import { type Blueprint, blueprintOf } from "./blueprint.ts";
import {
  asRebuild,
  clusterChange,
  laterChanges,
  scaffoldingOf,
  withoutShrinkGuard,
  workerReplacement,
} from "./changes.ts";
import { checkSubnetRanges } from "./checks/network.ts";
import { type ClusterView, viewCluster } from "./cluster/view.ts";
import { openClusterRoot } from "./cluster-root.ts";
import { openshiftAccess } from "./connection.ts";
import type { OpenshiftCluster } from "./groups.ts";
import { catchUp, install } from "./install/install.ts";
import type { Job } from "./install/job.ts";
import { checkQuotas, preflight } from "./install/preflight.ts";
import { cameUpUnseen, type Intent, intentOf } from "./intent.ts";
import { planNodeSettings } from "./node-settings.ts";
import { hasComeUp, type Notes, readNotes, stageTitles, unitOf, writeNotes } from "./notes.ts";
import { openshiftCluster } from "./schema.ts";
import { planRemoval, type Removal, tearDown } from "./teardown.ts";
import { planUpgrade } from "./upgrade/plan.ts";

/** In the order in which they are applied. */
export interface OpenshiftPlan {
  /** It also holds what was found while planning the next two. */
  installs: PartPlan;
  nodeSettings: Work[];
  upgrades: Work[];
  addons: PartPlan;
}

type ClusterPlan = PartPlan & Partial<Pick<OpenshiftPlan, "nodeSettings" | "upgrades">>;

interface Planned extends Intent {
  cluster: OpenshiftCluster;
  /** What OpenTofu would change at the stage that the cluster is in. */
  pending: Change[];
  removal?: Removal;
}

/** Workers that a lower `count` drains need no name, and neither does what exists only while bootstrap does. */
function relaxed(
  run: GcpRun,
  { notes, cluster }: Pick<Planned, "notes" | "cluster">,
  changes: readonly Change[],
): Change[] {
  const isScaffolding = scaffoldingOf(run, notes);
  return changes.map((change) =>
    isScaffolding(change)
      ? { ...change, harmless: true }
      : withoutShrinkGuard(change, Object.keys(cluster.spec.nodePools)),
  );
}

function reasonToGoOn(recorded: Notes, { notes, replace, pending }: Planned): string | undefined {
  if (notes.stage !== "installed") return `the install goes on from: ${stageTitles[notes.stage]}`;
  if (notes.joining) return "its new workers have yet to join";
  if (notes.draining) return `an earlier run did not finish with ${notes.draining.join(", ")}`;
  const isAllThereIs = replace.length + pending.length === 0;
  const isRecorded =
    isDeepStrictEqual(recorded.blueprint, notes.blueprint) && recorded.ingressAddress === notes.ingressAddress;
  return isAllThereIs && !isRecorded ? "only its record changes" : undefined;
}

/** The line for a cluster that goes, and those of its parts, which need no name beside the cluster's. */
async function withParts(run: GcpRun, whole: Change, notes: Notes, parts: readonly Change[]): Promise<Change[]> {
  const { name } = notes.blueprint;
  const { wasReady, last } = run.record.clusters[name] ?? {};
  const hasFailed = !wasReady && last === "failed" && !hasComeUp(notes.stage);
  const neverWorked = hasFailed && !(await cameUpUnseen(run, name, notes));
  if (whole.action === "delete" && !neverWorked) return [whole, ...parts];
  return [
    { ...whole, neverWorked },
    ...parts.map((part) => (part.guard === name ? { ...part, guard: undefined } : part)),
  ];
}

async function apply(run: GcpRun, planned: Planned, confirm: Confirm): Promise<void> {
  const { cluster, notes, pending, replace } = planned;
  const isScaffolding = scaffoldingOf(run, notes);
  // Approving the creation of bootstrap's resources also approves their deletion.
  const needsApproval = (change: Change): boolean => !(change.action === "delete" && isScaffolding(change));
  const job: Job = {
    ...cluster,
    run,
    replace,
    confirm: (changes) => confirm(relaxed(run, planned, changes.filter(needsApproval))),
  };
  if (planned.removal) await tearDown(run, planned.removal, confirm);
  await writeNotes(run, cluster.name, notes);
  const isUnfinished = notes.joining || notes.draining || pending.length + replace.length > 0;
  if (notes.assets && (isUnfinished || notes.stage === "installed")) await catchUp(job);
  await install(job, notes);
}

function installWork(run: GcpRun, planned: Planned, changes: Change[]): Work {
  return {
    title: "install OpenShift",
    unit: unitOf(planned.cluster.name),
    changes,
    makesReady: true,
    run: (due, confirm) => forEachCluster(due, () => apply(run, planned, confirm)),
  };
}

async function planNew(run: GcpRun, cluster: OpenshiftCluster, intent: Intent): Promise<PartPlan> {
  const { name } = cluster;
  const recorded = readNotes(run, name);
  // What a rebuild frees is still counted as in use.
  const quotas = intent.afresh ? [] : await checkQuotas(run, intent.notes.blueprint);
  // A plan is often made where the installer and the secrets are not, as for a pull request.
  const obstacles = await preflight(run, cluster, intent.notes.blueprint);
  const removal = intent.afresh && recorded ? await planRemoval(run, recorded) : undefined;
  const parts = asRebuild(removal?.changes ?? [], laterChanges(run, intent.notes, []));
  const changes = removal
    ? await withParts(run, clusterChange(name, "replace", intent.afresh), removal.notes, parts)
    : [clusterChange(name, "create", intent.afresh), ...parts];
  const work = installWork(run, { ...intent, cluster, pending: [], removal }, changes);
  return { apply: [work], remove: [], diagnostics: quotas, obstacles };
}

async function planBegun(run: GcpRun, cluster: OpenshiftCluster, intent: Intent, recorded: Notes): Promise<PartPlan> {
  const { notes, diagnostics } = intent;
  if (hasErrors(diagnostics)) return { apply: [], remove: [], diagnostics };
  const root = await openClusterRoot(run, notes);
  const pending = relaxed(run, { notes, cluster }, await root.plan());
  const planned = { ...intent, cluster, pending };
  const reason = reasonToGoOn(recorded, planned);
  const changes = [
    ...(reason ? [clusterChange(cluster.name, "update", reason)] : []),
    ...pending,
    ...laterChanges(run, notes, pending),
    ...intent.replace.map((worker) => workerReplacement(notes.blueprint, worker)),
  ];
  return { apply: [installWork(run, planned, changes)], remove: [], diagnostics, repairs: [() => root.storeRepairs()] };
}

function blueprintIn(layout: NetworkLayout, fleet: Fleet, cluster: OpenshiftCluster): Blueprint {
  const cidrOf = (name: string): string | undefined => {
    const subnet = findSubnet(layout, name);
    const range = subnet && nodeRangeOf(subnet);
    return range && formatCidr(range);
  };
  const problems = checkSubnetRanges(cluster, cidrOf);
  if (hasErrors(problems)) throw new KeelyardError(problems);
  return blueprintOf(fleet, cluster, cidrOf);
}

/** The router gets another address whenever its Service is made anew. */
function withRouterAddress(intent: Intent, view: ClusterView | undefined): Intent {
  const ingressAddress = view?.routerAddress;
  if (!ingressAddress || !intent.notes.blueprint.ingressRecords) return intent;
  return { ...intent, notes: { ...intent.notes, ingressAddress } };
}

async function planPresent(
  run: GcpRun,
  cluster: OpenshiftCluster,
  layout: NetworkLayout,
  goal: Goal,
): Promise<ClusterPlan> {
  const { name } = cluster;
  const blueprint = blueprintIn(layout, run.fleet, cluster);
  const recorded = readNotes(run, name);
  const rebuild = goal.replace.filter((machine) => machine.startsWith(`${name}/`)).map(lastPart);
  const intent = await intentOf(run, cluster, recorded, blueprint, rebuild);
  const { view, diagnostics: unseen } = await viewCluster(run, intent.notes);
  const plan = await (recorded && intent.notes.assets
    ? planBegun(run, cluster, withRouterAddress(intent, view), recorded)
    : planNew(run, cluster, intent));
  const upgrade = planUpgrade(run, cluster, intent.notes, view?.health);
  const diagnostics = [...plan.diagnostics, ...unseen, ...upgrade.diagnostics];
  return {
    ...plan,
    nodeSettings: [planNodeSettings(run, cluster, intent.notes, view?.nodes ?? [])],
    upgrades: upgrade.apply,
    machines: blueprint.workers.map((worker) => `${name}/${worker.name}`),
    diagnostics: diagnostics.map((diagnostic) => ({ cluster: name, ...diagnostic })),
  };
}

async function planAbsent(run: GcpRun, name: string): Promise<PartPlan> {
  const recorded = readNotes(run, name);
  if (!recorded) return { apply: [], remove: [], diagnostics: await checkUnrecorded(run, name) };
  const removal = await planRemoval(run, recorded);
  const work: Work = {
    title: "take OpenShift down",
    unit: unitOf(name),
    changes: await withParts(run, clusterChange(name, "delete"), recorded, removal.changes),
    run: (due, confirm) => forEachCluster(due, () => tearDown(run, removal, confirm)),
  };
  return { apply: [], remove: [work], diagnostics: removal.diagnostics };
}

/** Without a record, only the machines can tell that there is nothing to destroy. */
async function checkUnrecorded(run: GcpRun, cluster: string): Promise<Diagnostic[]> {
  if (run.record.serial > 0 || !(await readProjectNumber(run))) return [];
  const path = `projects/${settingsOf(run).project}/aggregated/instances`;
  const machines = await run.client.list<Marked & { name: string }>("compute", path, "instances");
  const isLost = (machine: Marked & { name: string }): boolean => {
    const mark = readMark(machine);
    return mark !== undefined && isNamesake(mark, run.mark) && machine.name.startsWith(cluster.slice(0, 20));
  };
  return machines.some(isLost) ? [stateLost(`a machine of ${cluster}`, { cluster })] : [];
}

/** Each cluster has a root of its own, so each is planned and installed by itself. */
export async function planOpenshift(run: GcpRun, goal: Goal, layout: NetworkLayout): Promise<OpenshiftPlan> {
  const present = clustersOf(run.fleet, openshiftCluster).filter(({ name }) => goal.present.includes(name));
  const planning: Promise<ClusterPlan>[] = [
    ...present.map((cluster) => planPresent(run, cluster, layout, goal)),
    ...goal.absent.map((name) => planAbsent(run, name)),
  ];
  const source: AddonSource = {
    id: "addons/openshift",
    addons: (name) => present.filter((cluster) => cluster.name === name).flatMap(({ spec }) => ownAddons(spec.addons)),
    access: (name) => openshiftAccess(run, name),
  };
  const [parts, addons] = await Promise.all([
    Promise.all(planning.map((part) => part.catch<ClusterPlan>(failedPart))),
    planAddons(run, source, goal),
  ]);
  return {
    installs: joinParts(parts),
    nodeSettings: parts.flatMap((part) => part.nodeSettings ?? []),
    upgrades: parts.flatMap((part) => part.upgrades ?? []),
    addons,
  };
}

import type { Choices } from "../../addresses/choices.ts";
import { type Diagnostic, hasErrors } from "../../diagnostics/diagnostic.ts";
import type { Change } from "../../engine/change.ts";
import { changesOf, type Findings, type Goal, goalFor, joinFindings, type Plan } from "../../engine/plan.ts";
import { kindOfCluster } from "../../engine/run.ts";
import { stateLost } from "../../engine/state-lost.ts";
import type { Found } from "../../tofu/inventory.ts";
import { ancestorsOf, type Entry, entryOf } from "../../tofu/ledger.ts";
import { lookFor } from "../../tofu/recovery.ts";
import { addressOf, type Resource } from "../../tofu/resource.ts";
import type { Root } from "../../tofu/root.ts";
import { assemble } from "./assemble.ts";
import { accountType, clusterType } from "./classes.ts";
import { planRecordRemoval } from "./dns/retirement.ts";
import { usersOfAccount } from "./gke/accounts.ts";
import { planGkeAddons } from "./gke/addons/plan.ts";
import { gpuPoolsToFollow } from "./gke/gpu-pools.ts";
import { offersOf } from "./gke/offers.ts";
import { planPools } from "./gke/pool-plan.ts";
import { preflight, preflightAgain } from "./gke/preflight.ts";
import { checkRoom } from "./gke/room.ts";
import type { Sources } from "./gke/settings/compare.ts";
import { reviewSettings } from "./gke/settings/review.ts";
import { planUpgrades } from "./gke/upgrades.ts";
import { takesRounds } from "./gke/write-quota.ts";
import { withOfferedZones } from "./gke/zones.ts";
import { keepWhatIsUsed } from "./in-use.ts";
import { gcpInventory } from "./inventory.ts";
import { planSweep } from "./leftovers/plan.ts";
import { isOurs } from "./mark.ts";
import { subnetsHoldingRanges } from "./network/held-ranges.ts";
import type { NetworkLayout } from "./network/layout.ts";
import { ingredientsOf, type Live, layOut, readSources } from "./observe.ts";
import { planOpenshift } from "./openshift/plan.ts";
import { checkPermissions } from "./preflight/permissions.ts";
import { withReleases } from "./releases.ts";
import { gcpUnit, openGcpRoot } from "./root.ts";
import type { GcpRun } from "./run.ts";
import { gcpStages } from "./stages.ts";
import { kindOf } from "./wording.ts";

interface Observed {
  live: Live;
  layout: NetworkLayout;
  chosen: Choices;
}

/** For `--only`: the selected clusters' resources, and the new shared ones that wait for no other cluster. */
function targetsOf({ declared, recorded }: Root, { present, absent }: Goal): string[] {
  const selected = new Set([...present, ...absent]);
  const entries = new Map([...recorded, ...declared]);
  const isOthersUnbuilt = (address: string): boolean => {
    const cluster = entries.get(address)?.cluster;
    return cluster !== undefined && !selected.has(cluster) && !recorded.has(address);
  };
  const isTarget = (entry: Entry): boolean => {
    if (entry.cluster !== undefined) return selected.has(entry.cluster);
    if (present.length === 0 || recorded.has(entry.address)) return false;
    return ![...ancestorsOf(entry, entries)].some(isOthersUnbuilt);
  };
  return [...entries.values()].filter(isTarget).map(({ address }) => address);
}

/** What should exist once the goal is reached. */
function wantedResources(run: GcpRun, goal: Goal, { live, layout, chosen }: Observed, sources: Sources): Resource[] {
  if (goal.shared === "remove") return [];
  const staying = [...run.fleet.clusters].filter(([name]) => !goal.absent.includes(name));
  const fleet = { ...run.fleet, clusters: new Map(staying) };
  // `destroy --only` takes clusters that the file still declares, and the subnets that were made for them.
  const rest = staying.length === run.fleet.clusters.size ? layout : layOut(fleet, chosen, live);
  return assemble({ ...sources, ...ingredientsOf(run, rest, live, goal.present), fleet });
}

/** A removal goes by the state. Without this check it would pass over what the state has lost, and report success. */
async function checkStateLost(run: GcpRun, goal: Goal, root: Root, { live, layout }: Observed): Promise<Diagnostic[]> {
  const isOurMark = ({ owner }: Found): boolean =>
    owner === "ours" || (owner === "namesake" && run.record.serial === 0);
  const isToGo = (cluster: string | undefined): boolean =>
    goal.shared === "remove" || goal.absent.includes(cluster ?? "");
  const clusters = live.clusters.filter(
    (cluster) =>
      isOurs(cluster, run.mark) &&
      isToGo(cluster.name) &&
      !root.recorded.has(addressOf({ type: clusterType, name: cluster.name })),
  );
  if (clusters.length > 0) return clusters.map(({ name }) => stateLost(`cluster ${name}`, { cluster: name }));
  const isDestroy = goal.shared === "remove" || (goal.shared === "keep" && goal.absent.length > 0);
  if (!isDestroy || hasErrors(layout.diagnostics)) return [];
  const unrecorded = assemble(ingredientsOf(run, layout, live))
    .filter((resource) => isToGo(resource.cluster) && !resource.abandoned && !root.recorded.has(addressOf(resource)))
    .map(entryOf);
  const sightings = await lookFor(gcpInventory(run), unrecorded);
  return sightings
    .filter(({ found }) => isOurMark(found))
    .map(({ entry }) => stateLost(`${kindOf(entry)} ${entry.name}`, { cluster: entry.cluster, at: entry.at }));
}

/** An account that only departing clusters used goes because they go, and needs no name of its own. */
function withoutAccountGuard(run: GcpRun, goal: Goal, change: Change): Change {
  if (change.type !== accountType || change.action !== "delete" || !run.applied) return change;
  const users = usersOfAccount(run.applied, change.name);
  return users.every((cluster) => goal.absent.includes(cluster)) ? { ...change, harmless: true } : change;
}

/** A change of the root is known by its resource. The others are those that Keelyard sends to Google itself. */
async function checkPlanPermissions(
  run: GcpRun,
  live: Live,
  root: Root,
  changes: readonly Change[],
): Promise<Findings> {
  const targets = changes
    .filter(({ unit }) => unit.startsWith(gcpUnit))
    .map(({ type, name, action }) => {
      const address = addressOf({ type, name });
      return { type, action, known: (root.declared.get(address) ?? root.recorded.get(address))?.known ?? {} };
    });
  const { lacking, warnings } = await checkPermissions(run, live.networks.projectNumber !== undefined, targets);
  return { diagnostics: warnings, obstacles: lacking };
}

/** Stores what planning repaired and found clean, and drops from the state what Keelyard never deletes and no longer declares. */
async function storeRepairs(root: Root, goal: Goal): Promise<void> {
  await root.storeRepairs();
  await root.storeCache();
  if (goal.shared === "keep") return;
  const abandoned = [...root.recorded.values()].filter((entry) => entry.abandoned && !root.declared.has(entry.address));
  await root.release(abandoned.map(({ address }) => address));
}

/** Plans the environment's one root, and all that stands on it. stages.ts puts the work in order. */
export async function planGcp(written: GcpRun, goal: Goal, observed: Observed): Promise<Plan> {
  const { live, layout } = observed;
  const gkeGoal = goalFor(goal, (name) => kindOfCluster(written, name) === "gke");
  const zoned = await withOfferedZones(
    written.fleet,
    gkeGoal.present,
    live.clusters,
    offersOf(written, live.networks.projectNumber !== undefined),
  );
  if (zoned.diagnostics.length > 0) return { stages: [], diagnostics: zoned.diagnostics };
  const run = { ...written, fleet: zoned.fleet };
  const openshiftGoal = goalFor(goal, (name) => kindOfCluster(run, name) === "openshift");
  const sources = await readSources(run, live);
  const resources = wantedResources(run, goal, observed, sources);
  const unbuilt = resources.filter((resource) => !sources.applied?.entries.has(addressOf(resource)));
  const isAppliedInRounds = takesRounds(run, unbuilt);
  const root = await openGcpRoot(run, { id: gcpUnit, unit: gcpUnit, resources, cachesPlans: true, isAppliedInRounds });

  const [planned, openshift] = await Promise.all([
    root.plan(goal.shared === "keep" ? targetsOf(root, goal) : undefined),
    planOpenshift(run, openshiftGoal, layout),
  ]);
  const lost = await checkStateLost(run, goal, root, observed);
  if (lost.length > 0) return { stages: [], diagnostics: lost };

  const settings = reviewSettings(sources, gkeGoal.present, planned);
  const classed = settings.changes.map((change) => withoutAccountGuard(run, goal, change));
  const usage = await keepWhatIsUsed(run, root, withReleases(run.fleet, root, classed), goal.absent);
  const pools = await planPools(run, { goal: gkeGoal, root, resources, live: live.clusters, changes: usage.changes });
  const { changes } = pools;
  const upgrades = planUpgrades(sources, gkeGoal.present, changes);

  const [checked, room, gkeAddons, leftovers, records] = await Promise.all([
    preflight(run, gkeGoal.present, changes),
    checkRoom(run, gkeGoal, layout, pools),
    planGkeAddons(run, gkeGoal, changes),
    planSweep(run, root, gkeGoal, changes),
    planRecordRemoval(run, gcpUnit, goal.absent),
  ]);

  const stages = gcpStages({
    run,
    goal,
    root,
    changes,
    pools,
    gpuPools: gpuPoolsToFollow(run.fleet, changes),
    heldSubnets: subnetsHoldingRanges(resources, live.networks),
    askAgain: checked.incomplete ? () => preflightAgain(run, gkeGoal.present, changes) : undefined,
    directUpdates: settings.updates,
    upgrades: upgrades.changes,
    gkeAddons,
    openshift,
    leftovers,
    records,
  });
  const permitted = await checkPlanPermissions(run, live, root, changesOf(stages));
  const findings = [
    permitted,
    settings,
    usage,
    pools,
    upgrades,
    checked,
    room,
    gkeAddons,
    leftovers,
    openshift.installs,
    openshift.addons,
  ];
  return { ...joinFindings([...findings, { diagnostics: [], repairs: [() => storeRepairs(root, goal)] }]), stages };
}

import { partition } from "../../base/collections.ts";
import type { Change } from "../../engine/change.ts";
import type { Goal } from "../../engine/plan.ts";
import { ancestorsOf, type Entry, withAncestors } from "../../tofu/ledger.ts";
import { addressOf } from "../../tofu/resource.ts";
import { clusterType, isAddress, poolType, zoneType } from "./classes.ts";

/** The root's changes, by the stage that makes them. */
export interface SortedChanges {
  releases: Change[];
  /** The project and its APIs, where they must be there before the rest can be checked. */
  apis: Change[];
  /** Creations, updates and replacements, and the deletions that can't wait for them. */
  main: Change[];
  /** New GPU pools, which follow the other new pools of their clusters. */
  gpuPools: Change[];
  /** Updates that take secondary ranges from a subnet. They are in `main` too, where the ranges still stay. */
  shrinkingSubnets: Change[];
  /** What has left the file, while its cluster stays. */
  unused: Change[];
  /** Addresses and zones that add-ons use, and what those stand on. */
  addressesAndZones: Change[];
  /** What was made for a cluster that goes, and stays in the world. */
  leavingReleases: Change[];
  /** The clusters that go, with their pools. */
  leavingClusters: Change[];
  /** All else that goes with those clusters, or in a destroy. */
  leavingRest: Change[];
  /** The zones that go in a destroy, and what they stand on. */
  leavingZones: Change[];
}

export interface SortInput {
  goal: Goal;
  /** Without those that gke/pool-plan.ts has taken over. */
  changes: readonly Change[];
  recorded: ReadonlyMap<string, Entry>;
  apisFirst: boolean;
  shrinkingSubnets: readonly string[];
  /** The new pools that must follow the other new pools of their clusters. */
  gpuPools: readonly Change[];
  /** The clusters that leave load balancers behind, which block the deletion of their subnets. */
  littering: readonly string[];
}

export const cleanupUnit = "gcp/cleanup";

/** Those of `changes` that delete one of `these`, or what it stands on: a private zone's networks, an address's subnet. */
export function withGround(
  these: readonly Change[],
  changes: readonly Change[],
  recorded: ReadonlyMap<string, Entry>,
): Change[] {
  const bound = withAncestors(these.map(addressOf), recorded);
  return changes.filter((change) => change.action === "delete" && bound.has(addressOf(change)));
}

/** Gives the test of whether a resource stands on one that is replaced, so that it must go first. */
export function standsOnReplaced(
  changes: readonly Change[],
  recorded: ReadonlyMap<string, Entry>,
): (change: Change) => boolean {
  const replaced = new Set(changes.filter(({ action }) => action === "replace").map(addressOf));
  return (change) => {
    const entry = recorded.get(addressOf(change));
    return entry !== undefined && [...ancestorsOf(entry, recorded)].some((address) => replaced.has(address));
  };
}

export function sortChanges(input: SortInput): SortedChanges {
  const { goal, changes, recorded } = input;
  const isLeaving = ({ cluster }: Change): boolean =>
    cluster === undefined ? goal.shared === "remove" : goal.absent.includes(cluster);
  const isApi = ({ type }: Change): boolean => type === "google_project" || type === "google_project_service";
  const isZone = ({ type }: Change): boolean => type === zoneType;

  const [released, others] = partition(changes, ({ action }) => action === "release");
  const [leavingReleases, releases] = partition(released, ({ cluster }) => goal.absent.includes(cluster ?? ""));
  const [deletions, builds] = partition(others, ({ action }) => action === "delete");
  const [apis, main] = partition(builds, (change) => input.apisFirst && isApi(change));

  const [leaving, dropped] = partition(deletions, isLeaving);
  const [urgent, waiting] = partition(dropped, standsOnReplaced(changes, recorded));
  const usedByAddons = waiting.filter((change) => isZone(change) || isAddress(change));
  const addressesAndZones = withGround(usedByAddons, waiting, recorded);

  const leavingZones = withGround(leaving.filter(isZone), leaving, recorded);
  // OpenTofu orders one cluster's deletions by itself, unless something that it does not know stands in between.
  const goesWithCluster = ({ type, cluster }: Change): boolean =>
    type === clusterType || type === poolType || (cluster !== undefined && !input.littering.includes(cluster));
  const [leavingClusters, leavingRest] = partition(
    leaving.filter((change) => !leavingZones.includes(change)),
    goesWithCluster,
  );

  return {
    releases,
    apis,
    main: [...main.filter((change) => !input.gpuPools.includes(change)), ...urgent],
    gpuPools: main.filter((change) => input.gpuPools.includes(change)),
    shrinkingSubnets: main.filter(
      (change) => change.action === "update" && input.shrinkingSubnets.includes(addressOf(change)),
    ),
    unused: waiting.filter((change) => !addressesAndZones.includes(change)),
    addressesAndZones: addressesAndZones.map((change) => ({ ...change, unit: cleanupUnit })),
    leavingReleases,
    leavingClusters,
    leavingRest,
    leavingZones,
  };
}

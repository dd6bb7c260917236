import type { ClusterAccess } from "../kubernetes/access.ts";
import type { Addon } from "./addon.ts";

/** What a platform tells `planAddons`. */
export interface AddonSource {
  /** The unit's id, such as `addons/gke`. It keys the record, so it never changes. */
  id: string;
  /** What the file wants on a declared cluster. It is asked when planning, and again when applying. */
  addons(cluster: string): readonly Addon[] | Promise<readonly Addon[]>;
  /** Undefined while the cluster does not exist, or when planning one that will be rebuilt. Not asked in a rehearsal. */
  access(cluster: string): Promise<ClusterAccess | undefined>;
  /** Whether this run creates or replaces the cluster, where `access` alone does not tell. */
  willBeBuilt?(cluster: string): boolean;
  /** Uninstall nothing when the cluster itself goes: right for a pod network, and where the machines go too. */
  goWithCluster?: boolean;
  /** Runs after a cluster's add-ons have changed, and fails the cluster if it throws. Not run in a rehearsal. */
  afterApply?(cluster: string, access: ClusterAccess): Promise<void>;
}

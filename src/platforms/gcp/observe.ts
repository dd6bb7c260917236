import type { Choices } from "../../addresses/choices.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { readLedger } from "../../tofu/ledger.ts";
import { demandsOf, type Ingredients } from "./assemble.ts";
import { type LiveCluster, servingStates } from "./gke/api.ts";
import type { Sources } from "./gke/settings/compare.ts";
import { layoutNetworks, type NetworkLayout } from "./network/layout.ts";
import type { LiveNetworks } from "./network/live.ts";
import { readNetworks } from "./network/read-live.ts";
import { gcpUnit } from "./root.ts";
import { type GcpRun, readProjectNumber } from "./run.ts";

/** What exists on Google Cloud as a command begins. */
export interface Live {
  networks: LiveNetworks;
  clusters: LiveCluster[];
}

export async function readLiveNetworks(run: GcpRun): Promise<LiveNetworks> {
  const { fleet, applied, mark, client } = run;
  const regions = demandsOf(fleet).map(({ region }) => region);
  const projectNumber = await readProjectNumber(run);
  return readNetworks(client, { fleet, applied, regions, mark, projectNumber });
}

export async function readLive(run: GcpRun): Promise<Live> {
  const [networks, clusters] = await Promise.all([readLiveNetworks(run), run.listClusters()]);
  return { networks, clusters };
}

export function layOut(fleet: Fleet, chosen: Choices, live: Live): NetworkLayout {
  return layoutNetworks(fleet, demandsOf(fleet), chosen, live.networks);
}

/** What the builders start from, for a run that makes or changes the `selected` clusters. */
export function ingredientsOf(
  run: GcpRun,
  layout: NetworkLayout,
  live: Live,
  selected: readonly string[] = [],
): Ingredients {
  const hasIdentityPool = live.clusters.some(
    ({ workloadIdentityConfig, status }) => workloadIdentityConfig?.workloadPool && servingStates.includes(status),
  );
  return {
    fleet: run.fleet,
    mark: run.mark,
    projectNumber: live.networks.projectNumber,
    routers: live.networks.routers,
    layout,
    selection: { selected, hasIdentityPool },
  };
}

/** What tells which of GKE's settings must go back to their defaults. */
export async function readSources(run: GcpRun, live: Live): Promise<Sources> {
  const { entries } = await readLedger(run.store, gcpUnit);
  return { fleet: run.fleet, live: live.clusters, applied: { fleet: run.applied, entries } };
}

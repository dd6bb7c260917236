import type { Run } from "../../../engine/run.ts";
import { refuseNewer } from "../../../state/problems.ts";
import { addressOf } from "../../../tofu/resource.ts";
import type { Root } from "../../../tofu/root.ts";
import { pathOf } from "../api/compute.ts";
import { settingsOf } from "../api/credentials.ts";
import { type LiveCluster, listClusters } from "../gke/api.ts";
import { isOurs } from "../mark.ts";
import type { GcpRun } from "../run.ts";
import { type Listed, leftoversOf, type Trace } from "./ownership.ts";
import { surveyBalancers } from "./survey.ts";

const notesKey = "gcp/leftovers";

interface Notes {
  version: number;
  traces: Trace[];
}

function storedTraces({ record }: Pick<Run, "record">): Trace[] {
  const notes = record.units[notesKey] as Notes | undefined;
  refuseNewer(`the record of ${notesKey}`, notes, 1);
  return (notes?.traces ?? []).filter(({ cluster }) => Object.hasOwn(record.clusters, cluster));
}

/** Replaces what the record holds of these clusters. */
export function storeTraces(run: GcpRun, clusters: readonly string[], traces: readonly Trace[]): Promise<void> {
  return run.updateRecord((record) => {
    const all = [...storedTraces({ record }).filter(({ cluster }) => !clusters.includes(cluster)), ...traces];
    if (all.length > 0) record.units[notesKey] = { version: 1, traces: all } satisfies Notes;
    else delete record.units[notesKey];
  });
}

function traceOf(run: GcpRun, root: Root, cluster: string, live: LiveCluster | undefined): Trace[] {
  const stored = storedTraces(run).find((trace) => trace.cluster === cluster);
  const known = root.recorded.get(addressOf({ type: "google_container_cluster", name: cluster }))?.known;
  const network = live?.networkConfig?.network ?? stored?.network ?? known?.network;
  const subnet = live?.networkConfig?.subnetwork ?? stored?.subnet ?? known?.subnetwork;
  if (!network || !subnet) return [];
  const hash = live?.id?.slice(0, 8) ?? stored?.hash;
  return [{ cluster, hash, network: pathOf(network), subnet: pathOf(subnet), paths: stored?.paths ?? [] }];
}

export interface Remains {
  trace: Trace;
  items: Listed[];
}

/** What Kubernetes has made for each of these clusters. One thing is given to one cluster only. */
export async function findRemains(run: GcpRun, root: Root, leaving: readonly string[]): Promise<Remains[]> {
  const clusters = leaving.filter((name) => run.record.clusters[name]?.platform === "gke");
  if (clusters.length === 0) return [];
  const live = await listClusters(run.client, settingsOf(run).project);
  const going = live.filter((one) => clusters.includes(one.name) && isOurs(one, run.mark));
  const staying = live.filter((one) => !going.includes(one));
  const traces = clusters.flatMap((name) =>
    traceOf(
      run,
      root,
      name,
      going.find((one) => one.name === name),
    ),
  );
  if (traces.length === 0) return [];
  let unclaimed = await surveyBalancers(
    run,
    traces.map(({ network }) => network.split("/")[1] ?? ""),
  );
  const isMade = (type: string, path: string): boolean =>
    [...root.recorded.values()].some(
      ({ type: each, known }) =>
        each === type && path.startsWith(`projects/${known.project}/`) && path.endsWith(`/${known.name}`),
    );
  const all = unclaimed;
  return traces.map((trace) => {
    const isNeighbour = ({ networkConfig }: LiveCluster): boolean =>
      pathOf(networkConfig?.subnetwork ?? "") === trace.subnet;
    const certainty = {
      aloneByName:
        isMade("google_compute_network", trace.network) && !staying.some(({ name }) => name === trace.cluster),
      aloneInSubnet: isMade("google_compute_subnetwork", trace.subnet) && !staying.some(isNeighbour),
    };
    const items = leftoversOf(trace, certainty, all).filter((item) => unclaimed.includes(item));
    unclaimed = unclaimed.filter((item) => !items.includes(item));
    return { trace: { ...trace, paths: items.map(({ path }) => path) }, items };
  });
}

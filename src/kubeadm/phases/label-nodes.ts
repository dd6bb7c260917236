import { callApi, readNodes } from "../api.ts";
import { type Cluster, type Phase, recordOf } from "../cluster.ts";
import type { Host } from "../host.ts";
import { labelsOf, taintsOf } from "../machine.ts";
import { sh } from "../ssh/script.ts";

type AnyTaint = { key: string; value?: string; effect: string };

function taintWord({ key, value, effect }: AnyTaint): string {
  return `${key}${value ? `=${value}` : ""}:${effect}`;
}

/**
 * The arguments of `kubectl label` and `kubectl taint` that bring a Node in line. Only what Keelyard once set is
 * removed, so other people's labels and taints stay.
 */
export function labelChanges(cluster: Cluster, host: Host): { labels: string[]; taints: string[] } {
  const { labels: given = {}, taints: givenTaints = [] } = host.recorded ?? {};
  const node = cluster.nodes?.get(host.nodeName);
  const has = node?.labels ?? given;
  const hasTaints: AnyTaint[] = node?.taints ?? givenTaints;
  const wants = labelsOf(host.machine);
  const wantsTaints = taintsOf(cluster.declared, host.machine);
  const among = (taints: readonly AnyTaint[], { key, effect }: AnyTaint): boolean =>
    taints.some((other) => other.key === key && other.effect === effect);
  return {
    labels: [
      ...Object.entries(wants).flatMap(([key, value]) => (has[key] === value ? [] : `${key}=${value}`)),
      ...Object.keys(given).flatMap((key) => (!Object.hasOwn(wants, key) && Object.hasOwn(has, key) ? `${key}-` : [])),
    ],
    taints: [
      ...wantsTaints.map(taintWord).filter((word) => !hasTaints.map(taintWord).includes(word)),
      ...givenTaints
        .filter((taint) => !among(wantsTaints, taint) && among(hasTaints, taint))
        .map(({ key, effect }) => `${key}:${effect}-`),
    ],
  };
}

export const labelNodes: Phase = {
  title: "set labels and taints",
  hosts: (cluster) => cluster.members.filter((host) => Object.values(labelChanges(cluster, host)).flat().length > 0),
  async run(cluster, hosts) {
    await readNodes(cluster);
    for (const host of hosts) {
      const { nodeName } = host;
      const { labels, taints } = labelChanges(cluster, host);
      if (labels.length > 0)
        await callApi(cluster, `labelling ${nodeName}`, sh`label --overwrite node ${nodeName} ${labels}`);
      if (taints.length > 0)
        await callApi(cluster, `tainting ${nodeName}`, sh`taint --overwrite node ${nodeName} ${taints}`);
      host.recorded = recordOf(cluster, host);
    }
    await cluster.updateState(({ machines }) => {
      for (const host of hosts) machines[host.name] = structuredClone(recordOf(cluster, host));
    });
  },
};

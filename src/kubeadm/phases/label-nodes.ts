import { callApi, readNodes } from "../api.ts";
import { recordOf } from "../cluster.ts";
import { labelChanges } from "../labels.ts";
import type { Phase } from "../phase.ts";
import { sh } from "../ssh/script.ts";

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

import { isOurs, type Marked } from "../mark.ts";
import { lastPart } from "../names.ts";
import type { GcpRun } from "../run.ts";
import { ownerLabelOf } from "./resources/frame.ts";

export interface Instance extends Marked {
  name: string;
  zone: string;
  selfLink: string;
  status: string;
  creationTimestamp: string;
  networkInterfaces?: { networkIP?: string; accessConfigs?: { natIP?: string }[] }[];
}

/** A VM that Keelyard made, as Compute Engine has it. */
export interface LiveMachine {
  /** Without the infra id, as in `worker-0`. */
  name: string;
  running: boolean;
  createdAt: number;
  /** What its node may be called. */
  hostNames: string[];
  /** Its internal address, then its public one. */
  addresses: string[];
}

/** Every VM of the cluster, those that it made itself included. */
export async function clusterInstances(run: GcpRun, project: string, infraId: string): Promise<Instance[]> {
  const all = await run.client.list<Instance>("compute", `projects/${project}/aggregated/instances`, "instances");
  return all.filter(({ labels }) => labels?.[ownerLabelOf(infraId)] === "owned");
}

export async function liveMachines(run: GcpRun, project: string, infraId: string): Promise<LiveMachine[]> {
  const instances = await clusterInstances(run, project, infraId);
  return instances
    .filter((instance) => isOurs(instance, run.mark))
    .map(({ name, zone, status, creationTimestamp, networkInterfaces = [] }) => ({
      name: name.slice(infraId.length + 1),
      running: status === "RUNNING",
      createdAt: Date.parse(creationTimestamp),
      hostNames: [name, `${name}.c.${project}.internal`, `${name}.${lastPart(zone)}.c.${project}.internal`],
      addresses: networkInterfaces.flatMap(({ networkIP, accessConfigs = [] }) =>
        [networkIP, ...accessConfigs.map(({ natIP }) => natIP)].filter((address) => address !== undefined),
      ),
    }));
}

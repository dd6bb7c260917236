import { sum } from "../../../../base/collections.ts";
import { type Diagnostic, error } from "../../../../diagnostics/diagnostic.ts";
import { chargesOf, type Quota } from "../../quota.ts";
import { type GcpRun, readProjectNumber } from "../../run.ts";
import type { Blueprint, Machine } from "../blueprint.ts";
import { machineSizeOf } from "../machine-types.ts";

function chargeOf({ machineType, diskType, diskGiB }: Machine, metric: string): number {
  const node = { machineType, diskType, diskGb: diskGiB, spot: false, hasAddress: false };
  return chargesOf(node, machineSizeOf(machineType)?.cpus ?? 0, []).get(metric) ?? 0;
}

/** A new project's 500 GB of SSD would end an install at its fourth machine. Bootstrap is gone before the workers come. */
export async function checkQuotas(
  run: GcpRun,
  { name, project, region, bootstrap, masters, workers }: Blueprint,
): Promise<Diagnostic[]> {
  if (!(await readProjectNumber(run))) return [];
  const live = await run.client.find<{ quotas?: Quota[] }>("compute", `projects/${project}/regions/${region}`);
  return (live?.quotas ?? []).flatMap(({ metric, limit, usage = 0 }) => {
    const total = (machines: Machine[]): number => sum(machines, (machine) => chargeOf(machine, metric));
    const needed = total(masters) + Math.max(total([bootstrap]), total(workers));
    if (needed === 0 || needed <= limit - usage) return [];
    return error(
      "quota-exceeded",
      `${name} needs ${needed} of the quota ${metric} in ${region}, which has ${Math.max(0, limit - usage)} left`,
      {
        at: ["clusters", name],
        hint: `ask for ${usage + needed} at https://console.cloud.google.com/iam-admin/quotas?project=${project}, or use fewer or smaller machines`,
      },
    );
  });
}

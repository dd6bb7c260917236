export interface Quota {
  metric: string;
  limit: number;
  usage?: number;
}

/** The like nodes of one pool, as the file wants them or as they run. */
export interface NodeGroup {
  side: "wanted" | "running";
  region: string;
  least: number;
  most: number;
  machineType: string;
  spot: boolean;
  diskType: string;
  diskGb: number;
  gpus?: { type: string; count: number };
  /** Each node has a public address. */
  hasAddress: boolean;
}

/** The families that share the quota CPUS, by Compute Engine's "Allocation quotas". Each other has its own. */
const sharedFamilies = new Set(["E2", "N1", "F1", "G1", "CUSTOM"]);

const diskMetrics: Record<string, string> = {
  "pd-standard": "DISKS_TOTAL_GB",
  "pd-balanced": "SSD_TOTAL_GB",
  "pd-ssd": "SSD_TOTAL_GB",
  "hyperdisk-balanced": "HDB_TOTAL_GB",
};

/** What one node takes of each of a region's quotas. */
export function chargesOf(
  group: Omit<NodeGroup, "side" | "region" | "least" | "most">,
  cpus: number,
  quotas: readonly Quota[],
): Map<string, number> {
  // Spot VMs take from the ordinary quota until the project is granted a preemptible one.
  const spotOr = (preemptible: string, ordinary: string): string =>
    group.spot && quotas.some(({ metric, limit }) => metric === preemptible && limit > 0) ? preemptible : ordinary;
  const family = group.machineType.split("-")[0]?.toUpperCase() ?? "";
  const charges = new Map([
    ["INSTANCES", 1],
    ["IN_USE_ADDRESSES", Number(group.hasAddress)],
    [diskMetrics[group.diskType] ?? group.diskType, group.diskGb],
    [spotOr("PREEMPTIBLE_CPUS", sharedFamilies.has(family) ? "CPUS" : `${family}_CPUS`), cpus],
  ]);
  if (group.gpus) {
    const metric = `${group.gpus.type.replace("-tesla", "").replaceAll("-", "_").toUpperCase()}_GPUS`;
    charges.set(spotOr(`PREEMPTIBLE_${metric}`, metric), group.gpus.count);
  }
  return charges;
}

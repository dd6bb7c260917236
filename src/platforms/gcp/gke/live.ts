import { oncePerRun } from "../../../engine/run.ts";
import { settingsOf } from "../api/credentials.ts";
import { isOurs } from "../mark.ts";
import type { GcpRun } from "../run.ts";
import { type LiveCluster, listClusters } from "./api.ts";

const readerOf = oncePerRun((run: GcpRun) => {
  let reading: Promise<Map<string, LiveCluster>> | undefined;
  const read = async (): Promise<Map<string, LiveCluster>> => {
    const clusters = await listClusters(run.client, settingsOf(run).project);
    return new Map(clusters.filter((live) => isOurs(live, run.mark)).map((live) => [live.name, live]));
  };
  return (): Promise<Map<string, LiveCluster>> => {
    reading ??= read().finally(() => {
      reading = undefined;
    });
    return reading;
  };
});

/** The clusters that bear this fleet's mark now, by name. Those who ask at the same time share one call. */
export function ownClusters(run: GcpRun): Promise<Map<string, LiveCluster>> {
  return readerOf(run)();
}

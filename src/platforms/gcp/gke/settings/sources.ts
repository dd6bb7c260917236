import { oncePerRun } from "../../../../engine/run.ts";
import { clustersOf } from "../../../../spec/fleet.ts";
import { readLedger } from "../../../../tofu/ledger.ts";
import { settingsOf } from "../../api/credentials.ts";
import type { GcpRun } from "../../run.ts";
import { listClusters } from "../api.ts";
import { gkeCluster } from "../schema.ts";
import type { Sources } from "./compare.ts";

export const readSources: (run: GcpRun) => Promise<Sources> = oncePerRun(async (run: GcpRun) => {
  const { fleet } = run;
  if (clustersOf(fleet, gkeCluster).length === 0) return { fleet };
  const { entries } = await readLedger(run.store, "gcp");
  const live = await listClusters(run.client, settingsOf(run).project);
  return { fleet, live, applied: { fleet: run.applied, entries } };
});

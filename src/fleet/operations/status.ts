import { diagnosticsOf } from "../../diagnostics/failure.ts";
import type { Run } from "../../engine/run.ts";
import type { ClusterStatus, PlatformStatus } from "../../engine/status.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { compareNames } from "../../spec/names.ts";
import type { RunOptions } from "../options.ts";
import type { RunResult, StatusResult } from "../results.ts";
import { withSession } from "../session.ts";

/** A platform sees the cluster, and not whether what was to go on it got there. */
function withLastRun({ record }: Run, cluster: ClusterStatus): ClusterStatus {
  if (cluster.state !== "ready" || record.clusters[cluster.name]?.last !== "failed") return cluster;
  return { ...cluster, state: "partial", detail: "it runs, but the last change to it failed; apply again" };
}

/** Each cluster's state, version and outputs, from live data. It takes no lock and runs no OpenTofu. */
export function status(fleet: Fleet, options: RunOptions = {}): Promise<StatusResult> {
  const empty: Omit<StatusResult, keyof RunResult> = { clusters: [], shared: [] };
  return withSession(fleet, options, { command: "status", takesLock: false, empty }, async (session) => {
    const reports = await Promise.all(
      (await session.connections()).map(({ connection, owns }) =>
        connection
          .status(session.selected.filter(owns))
          .catch((thrown): PlatformStatus => ({ clusters: [], diagnostics: diagnosticsOf(thrown) })),
      ),
    );
    const clusters = reports.flatMap((report) => report.clusters).map((cluster) => withLastRun(session.run, cluster));
    return {
      clusters: clusters.sort((a, b) => compareNames(a.name, b.name)),
      shared: reports.flatMap((report) => report.shared ?? []),
      diagnostics: reports.flatMap((report) => report.diagnostics ?? []),
    };
  });
}

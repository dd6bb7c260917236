import { recordedCluster } from "../../kubeadm/cluster.ts";
import { renewCertificates } from "../../kubeadm/renew.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { appliedClusters } from "../kubeadm-clusters.ts";
import type { WriteOptions } from "../options.ts";
import type { RunResult } from "../results.ts";
import { withSession } from "../session.ts";
import { beginWritesInPlace } from "../state-move.ts";

export type RenewOptions = Omit<WriteOptions, "yes" | "allowDelete" | "approve" | "frozenLock" | "onPlan">;

export interface RenewResult extends RunResult {
  /** Each cluster's nearest expiry afterwards. */
  renewed: { cluster: string; expires: string }[];
}

/** Renews the certificates of kubeadm clusters, one cluster at a time, and stops at the first that fails. */
export function renewCerts(fleet: Fleet, options: RenewOptions = {}): Promise<RenewResult> {
  const renewed: RenewResult["renewed"] = [];
  return withSession(
    fleet,
    options,
    { command: "renew-certs", takesLock: true, empty: { renewed } },
    async (session) => {
      const clusters = await appliedClusters(session);
      await beginWritesInPlace(session.run);
      for (const desired of clusters) {
        const cluster = recordedCluster(session.run, desired);
        const expires = await cluster.use(renewCertificates).finally(() => session.report(cluster.warnings));
        if (expires) renewed.push({ cluster: cluster.name, expires: expires.toISOString() });
      }
      return {};
    },
  );
}

import { error, warning } from "../../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../../diagnostics/failure.ts";
import { type ClusterAccess, type Kubeconfig, kubeconfigOf } from "../../kubernetes/access.ts";
import { type MergedFile, mergeKubeconfig } from "../../kubernetes/kubeconfig-merge.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { listNames } from "../../spec/names.ts";
import type { RunOptions } from "../options.ts";
import type { RunResult } from "../results.ts";
import { type Session, withSession } from "../session.ts";

export interface KubeconfigOptions extends RunOptions {
  /** Add the contexts to the user's own kubeconfig, and return none. A rehearsal skips this. @default false */
  merge?: boolean;
}

export interface KubeconfigResult extends RunResult {
  contexts: { cluster: string; context: string }[];
  /** It may hold an administrator's key. Left out with `merge`. */
  kubeconfig?: Kubeconfig;
  /** The files that `merge` changed. */
  merged: MergedFile[];
}

async function accessesOf(session: Session): Promise<Map<string, ClusterAccess>> {
  const { run } = session;
  const absent: string[] = [];
  function noteAbsence(cluster: string): void {
    if (run.sandbox && run.record.clusters[cluster]?.wasReady) {
      const reason = "it needs a running machine";
      run.emit({ kind: "skipped", unit: "kubeconfig", cluster, step: "make a context", reason });
    } else {
      absent.push(cluster);
    }
  }
  const look = async (cluster: string): Promise<[string, ClusterAccess][]> => {
    try {
      const access = await (await session.connectionOf(cluster)).access(cluster);
      if (!access) noteAbsence(cluster);
      return access ? [[cluster, access]] : [];
    } catch (thrown) {
      session.report(diagnosticsOf(thrown).map((problem) => ({ ...problem, cluster })));
      return [];
    }
  };
  const found = new Map((await Promise.all(session.selected.map(look))).flat());
  if (absent.length > 0) {
    const message = `there is no context yet for ${listNames(session.selected.filter((name) => absent.includes(name)))}`;
    const hint = `run \`keelyard apply${run.sandbox ? " --sandbox" : ""}\` first, or choose other clusters with --only`;
    session.report([(found.size > 0 ? warning : error)("cluster-not-built", message, { hint })]);
  }
  return found;
}

/** One context for each cluster that exists. It takes no lock. */
export async function kubeconfig(fleet: Fleet, options: KubeconfigOptions = {}): Promise<KubeconfigResult> {
  const empty: Omit<KubeconfigResult, keyof RunResult> = { contexts: [], merged: [] };
  // A session takes every secret out of its result, and here the keys are what was asked for.
  let config: Kubeconfig | undefined;
  const result = await withSession(
    fleet,
    options,
    { command: "kubeconfig", takesLock: false, empty },
    async (session) => {
      const accesses = await accessesOf(session);
      const contexts = [...accesses].map(([cluster, { context }]) => ({ cluster, context }));
      if (accesses.size === 0) return {};
      config = kubeconfigOf([...accesses.values()]);
      if (!options.merge) return { contexts };
      if (!session.run.sandbox)
        return { contexts, ...(await mergeKubeconfig(config, options.processEnv ?? process.env)) };
      const reason = "a rehearsal never changes your kubeconfig";
      session.run.emit({ kind: "skipped", unit: "kubeconfig", step: "merge", reason });
      return { contexts };
    },
  );
  return options.merge ? result : { ...result, kubeconfig: config };
}

import { join } from "node:path";
import type { Diagnostic } from "../../diagnostics/diagnostic.ts";
import { KeelyardError } from "../../diagnostics/failure.ts";
import type { Run } from "../../engine/run.ts";

export interface HelmCall {
  args: string[];
  /** For its standard input, which is how secrets reach it. */
  input?: string;
  /** The only cluster that it may talk to. */
  kubeconfig?: string;
  /** It changes the cluster, so it must not outlive the run's lock unnoticed. */
  writes?: boolean;
  /** Describes a failure from Helm's own words. */
  failure(reason: string): Diagnostic;
}

/** These would point Helm at another cluster, namespace or store of releases, or have it print values. */
const overriding = /^(HELM_(KUBE.*|NAMESPACE|DRIVER.*|DEBUG)|KUBERNETES_(MASTER|SERVICE_HOST))$/;

function errorText(stderr: string): string {
  const start = stderr.search(/^Error: /m);
  return (start < 0 ? stderr : stderr.slice(start + "Error: ".length)).trim().slice(0, 2000);
}

/** Returns what Helm printed, which may hold secrets. */
export async function helm(run: Run, { args, input, kubeconfig, writes, failure }: HelmCall): Promise<string> {
  const [{ execa }, tool] = await Promise.all([import("execa"), run.tools.helm()]);
  run.signal.throwIfAborted();
  const child = execa(tool.path, args, {
    env: {
      ...Object.fromEntries(Object.entries(run.env).filter(([name]) => !overriding.test(name))),
      KUBECONFIG: kubeconfig ?? join(run.scratchDir, "no-kubeconfig"),
      KUBECACHEDIR: join(run.scratchDir, "kube-cache"),
    },
    extendEnv: false,
    cwd: run.scratchDir,
    input: input ?? "",
    reject: false,
    cancelSignal: run.signal,
  });
  try {
    if (writes && child.pid !== undefined) await run.cover(child.pid);
  } catch (thrown) {
    child.kill();
    await child;
    throw thrown;
  }
  const result = await child;
  run.signal.throwIfAborted();
  if (!result.failed) return result.stdout;
  const ending = result.signal
    ? `helm was ended by ${result.signal}`
    : `helm ended with ${result.exitCode ?? result.code}`;
  throw new KeelyardError(failure((!result.signal && errorText(result.stderr ?? "")) || ending));
}

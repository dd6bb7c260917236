import type { Path } from "../diagnostics/diagnostic.ts";
import { diagnosticsOf, KeelyardError } from "../diagnostics/failure.ts";
import type { Change } from "../engine/change.ts";
import { KubeError } from "../kubernetes/client.ts";
import { titleOf, without } from "../kubernetes/object.ts";
import type { ClusterConnection, Difference } from "./cluster-connection.ts";
import { inspectRelease } from "./helm/release.ts";
import { type Installed, installedFrom } from "./installed.ts";
import { holdsData } from "./keep.ts";
import { inspectManifests } from "./manifests.ts";
import { inOrder } from "./order.ts";
import type { Wanted } from "./wanted.ts";

/** What must happen to one add-on of one cluster. */
export interface Step {
  change: Omit<Change, "unit" | "cluster">;
  /** What to take off the cluster first. */
  old?: Installed;
  wanted?: Wanted;
  /** The cluster already is as wanted, and only the record lags. */
  alreadyApplied?: boolean;
}

/** How far a cluster can be seen: live, only through the record, or not at all because it is yet to be built. */
export type View = ClusterConnection | "record" | "unbuilt";

const types = { release: "helm_release", manifests: "kubernetes_manifest" };

/** Gives the problems of one add-on its place in the file. */
export function locatedAt(thrown: unknown, at: Path): KeelyardError {
  return new KeelyardError(diagnosticsOf(thrown).map((problem) => ({ at, ...problem })));
}

async function inspect(connection: ClusterConnection, wanted: Wanted): Promise<Difference | undefined> {
  try {
    if (wanted.kind === "release") return await inspectRelease(connection, wanted);
    return await inspectManifests(connection, wanted.addon, wanted.objects);
  } catch (thrown) {
    throw thrown instanceof KubeError
      ? thrown
      : locatedAt(thrown, ["clusters", connection.cluster, ...wanted.addon.at]);
  }
}

async function stepFor(view: View, wanted: Wanted, old: Installed | undefined): Promise<Step | undefined> {
  const { name, namespace } = wanted.addon;
  const subject = { type: types[wanted.kind], name };
  const found = typeof view === "string" ? undefined : await inspect(view, wanted);
  if (old?.kind === "release" && old.namespace !== namespace) {
    const fields = [{ path: "namespace", before: old.namespace, after: namespace, forcesReplacement: true }];
    return { change: { ...subject, action: "replace", fields }, old, wanted };
  }
  if (view === "unbuilt") return { change: { ...subject, action: "create" }, wanted };
  const unchanged = old?.digest === wanted.digest;
  if (found) return { change: { ...subject, ...found, drift: (found.drift && unchanged) || undefined }, wanted };
  if (unchanged) return undefined;
  if (!old && view === "record") return { change: { ...subject, action: "create" }, wanted };
  const reason = old?.digest ? "its settings have changed" : "the last run did not finish it";
  return { change: { ...subject, action: "update", reason }, wanted, alreadyApplied: wanted.kind === "release" };
}

/** Removals, with what needs an add-on before that add-on; then the rest, each after what it needs. */
export async function planSteps(
  view: View,
  wanted: readonly Wanted[],
  installed: readonly Installed[],
): Promise<Step[]> {
  const same = (old: Installed, { addon }: Wanted): boolean => old.name === addon.name && old.kind === addon.kind;
  const steps: Step[] = inOrder(installed)
    .reverse()
    .filter((old) => !wanted.some((each) => same(old, each)))
    .map((old) => ({ change: { type: types[old.kind], name: old.name, action: "delete" }, old }));
  const stillWanted = wanted.flatMap((each) => installedFrom(each).objects);
  for (const { each } of inOrder(wanted.map((each) => ({ ...each.addon, each })))) {
    const old = installed.find((one) => same(one, each));
    const step = await stepFor(view, each, old);
    if (!step) continue;
    const dropped = without(old?.objects ?? [], stillWanted).filter((ref) => view !== "unbuilt" && !holdsData(ref));
    const fields = dropped.map((ref) => ({ path: titleOf(ref), before: "present", after: "absent" }));
    if (fields.length > 0) step.change.fields = [...(step.change.fields ?? []), ...fields];
    steps.push(step);
  }
  return steps;
}

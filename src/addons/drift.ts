import type { FieldChange } from "../engine/change.ts";
import { KubeError } from "../kubernetes/client.ts";
import { type KubeObject, refOf, titleOf } from "../kubernetes/object.ts";
import type { KubeObjects } from "../kubernetes/objects.ts";
import type { Addon } from "./addon.ts";
import { differences } from "./values.ts";

const bookkeeping = /^(status|metadata\.(managedFields|resourceVersion|generation))(\.|$)/;

/** Fields that manifests often set, and that the cluster's own controllers then fill in. */
function isControlled(path: string, live: KubeObject): boolean {
  const autoscaled = (live.metadata.managedFields ?? []).some(
    ({ manager, subresource }) => manager === "kube-controller-manager" && subresource === "scale",
  );
  return (
    path.endsWith(".caBundle") ||
    (path === "spec.replicas" && autoscaled) ||
    (/^rules(\.|$)/.test(path) && live.aggregationRule !== undefined)
  );
}

async function driftOfOne(objects: KubeObjects, object: KubeObject, namespace: string): Promise<FieldChange[]> {
  const ref = refOf(object, namespace);
  const title = titleOf(ref);
  const live = await objects.read(ref);
  if (!live) {
    const expires = ref.kind === "Job" && "ttlSecondsAfterFinished" in Object(object.spec);
    return expires ? [] : [{ path: title, before: "absent", after: "present" }];
  }
  try {
    // Only the server knows its defaults and canonical forms, so it is asked what an apply would leave.
    const applied = await objects.apply(object, namespace, { dryRun: true });
    return differences(live, applied)
      .filter((path) => !bookkeeping.test(path) && !isControlled(path, live))
      .map((path) => ({ path: `${title}.${path}` }));
  } catch (thrown) {
    // An unknown field and a webhook that is down both give 500. The apply then says what is wrong, or fixes it.
    if (thrown instanceof KubeError && [400, 409, 422, 500].includes(thrown.status)) return [{ path: title }];
    throw thrown;
  }
}

/** The fields that applying these objects would change. Values are left out: any of them may be secret. */
export async function driftOf(
  objects: KubeObjects,
  wanted: readonly KubeObject[],
  { namespace, ignoreDrift }: Pick<Addon, "namespace" | "ignoreDrift">,
): Promise<FieldChange[]> {
  const fields = await Promise.all(wanted.map((object) => driftOfOne(objects, object, namespace)));
  return fields.flat().filter(({ path }) => !ignoreDrift.some((start) => `${path}.`.startsWith(`${start}.`)));
}

import { error, type Path } from "../diagnostics/diagnostic.ts";
import { KeelyardError } from "../diagnostics/failure.ts";
import { flattened, identityOf, isKubeObject, type KubeObject, refOf } from "../kubernetes/object.ts";
import type { Manifests } from "./addon.ts";
import { readManifestFiles } from "./files.ts";

/** Other objects can be created only once these exist. */
const firstKinds = ["Namespace", "CustomResourceDefinition", "ServiceAccount", "Secret", "ConfigMap"];

function rank({ kind }: KubeObject): number {
  return firstKinds.includes(kind) ? firstKinds.indexOf(kind) : firstKinds.length;
}

/** A set's objects in the order to apply them, and the digest of each of its files. `at` is the set's whole path. */
export function readObjects(
  dir: string,
  set: Manifests,
  at: Path,
): { objects: KubeObject[]; inputs: Record<string, string> } {
  const inputs: Record<string, string> = {};
  const seen = new Set<string>();
  const accept = (documents: unknown[], origin: string, originAt: Path): KubeObject[] =>
    flattened(documents).map((object, index) => {
      if (!isKubeObject(object)) {
        const hint = "give every object an apiVersion, a kind and a metadata.name";
        throw new KeelyardError(
          error("addon-manifest", `object ${index + 1} of ${origin} is incomplete`, { at: originAt, hint }),
        );
      }
      const identity = identityOf(refOf(object, set.namespace));
      if (seen.has(identity)) {
        const message = `${set.name} holds ${object.kind}/${object.metadata.name} twice`;
        throw new KeelyardError(error("addon-manifest", message, { at: originAt, hint: "remove or rename one" }));
      }
      seen.add(identity);
      return object;
    });
  const fromFiles = set.files.flatMap((path, index) => {
    const { content, digest } = readManifestFiles(dir, path, [...at, "files", index]);
    inputs[path] = digest;
    return accept(content, path, [...at, "files", index]);
  });
  const objects = [...fromFiles, ...accept([...set.objects], set.name, [...at, "objects"])];
  // A file that a failed export left empty would otherwise delete all that the set has made.
  if (objects.length === 0) {
    const hint = "give it `files` or `objects` that hold something, or take it out of the fleet file";
    throw new KeelyardError(error("addon-manifest", `${set.name} is empty`, { at, hint }));
  }
  return { objects: objects.sort((left, right) => rank(left) - rank(right)), inputs };
}

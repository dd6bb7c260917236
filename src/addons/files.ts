import { readdirSync, readFileSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { parseAllDocuments } from "yaml";
import { digestOf } from "../base/digest.ts";
import { isMap } from "../base/json.ts";
import type { Path } from "../diagnostics/diagnostic.ts";
import { errnoOf, keelyardError, messageOf } from "../diagnostics/failure.ts";
import { flattened, identityOf, isKubeObject, type KubeObject, refOf } from "../kubernetes/object.ts";
import { decode } from "../spec/text.ts";
import type { Manifests, Values } from "./addon.ts";

/** Kubernetes and Helm read YAML 1.1, where `0644` is octal and `yes` is true, but leave dates and `1:30` as text. */
function parseAll(text: string): unknown[] {
  const documents = parseAllDocuments(text, {
    version: "1.1",
    uniqueKeys: false,
    logLevel: "silent",
    customTags: (tags) =>
      tags.filter((tag) => typeof tag === "string" || !(tag.tag.endsWith(":timestamp") || tag.format === "TIME")),
  });
  return documents
    .map((document) => {
      const [problem] = document.errors;
      // The parser's own message quotes the line, which may hold a secret.
      if (problem) throw new Error(`line ${problem.linePos?.[0].line} is not valid YAML (${problem.code})`);
      return document.toJS();
    })
    .filter((value) => value !== null && value !== undefined);
}

/** A fleet's clusters hold the same CRDs, which take about a second per megabyte to parse. */
const parsed = new Map<string, unknown[]>();

/** The result is shared between callers, and must not be changed. */
export function parseDocuments(text: string): readonly unknown[] {
  if (text.length < 10_000) return parseAll(text);
  if (parsed.size >= 200) parsed.clear();
  const key = digestOf(text);
  const documents = parsed.get(key) ?? parseAll(text);
  parsed.set(key, documents);
  return documents;
}

function reading<Result>(path: string, at: Path, read: () => Result): Result {
  try {
    return read();
  } catch (thrown) {
    const missing = errnoOf(thrown) === "ENOENT";
    throw keelyardError("addon-file", missing ? `${path} does not exist` : `can't use ${path}: ${messageOf(thrown)}`, {
      at,
      hint: missing ? "paths are relative to the fleet file" : "fix that file",
    });
  }
}

export interface FileContent<Content> {
  content: Content;
  digest: string;
}

export function readValuesFile(dir: string, path: string, at: Path): FileContent<Values> {
  return reading(path, at, () => {
    const text = decode(readFileSync(resolve(dir, path)));
    const [content = {}, ...more] = parseDocuments(text);
    if (!isMap(content) || more.length > 0) throw new Error("it must hold one map of values");
    return { content, digest: digestOf(text) };
  });
}

/** The documents of a file, or of the YAML and JSON files directly in a folder. */
function readManifestFiles(dir: string, path: string, at: Path): FileContent<unknown[]> {
  const full = resolve(dir, path);
  const names = reading(path, at, () =>
    statSync(full).isDirectory() ? readdirSync(full).filter((name) => /\.(ya?ml|json)$/.test(name)) : [""],
  );
  const files = names.sort().map((name) =>
    reading(join(path, name), at, () => {
      const text = decode(readFileSync(join(full, name)));
      return { text, documents: parseDocuments(text) };
    }),
  );
  return {
    content: files.flatMap(({ documents }) => documents),
    digest: digestOf(JSON.stringify(files.map(({ text }) => text))),
  };
}

/** A digest of a packed chart, or of a chart's folder, without hidden files such as `.git` and `.keelyard`. */
export function localChartDigest(dir: string, path: string, at: Path): string {
  const digest = (entry: string): string => {
    if (!statSync(entry).isDirectory()) return digestOf(readFileSync(entry));
    const names = readdirSync(entry).filter((name) => !name.startsWith(".") || name === ".helmignore");
    return digestOf(JSON.stringify(names.sort().map((name) => [name, digest(join(entry, name))])));
  };
  return reading(path, at, () => {
    const full = resolve(dir, path);
    if (statSync(full).isDirectory() && !readdirSync(full).includes("Chart.yaml"))
      throw new Error("it has no Chart.yaml");
    return digest(full);
  });
}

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
        throw keelyardError("addon-manifest", `object ${index + 1} of ${origin} is incomplete`, { at: originAt, hint });
      }
      const identity = identityOf(refOf(object, set.namespace));
      if (seen.has(identity)) {
        const message = `${set.name} holds ${object.kind}/${object.metadata.name} twice`;
        throw keelyardError("addon-manifest", message, { at: originAt, hint: "remove or rename one" });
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
    throw keelyardError("addon-manifest", `${set.name} is empty`, { at, hint });
  }
  return { objects: objects.sort((left, right) => rank(left) - rank(right)), inputs };
}

import { createReadStream, existsSync } from "node:fs";
import { stat } from "node:fs/promises";
import { join, relative, resolve } from "node:path";
import { type Diagnostic, error } from "../diagnostics/diagnostic.ts";
import { errnoOf, KeelyardError, keelyardError, messageOf } from "../diagnostics/failure.ts";
import { limits } from "./limits.ts";
import { parseTree } from "./parse.ts";
import { decode, type SourceText, sourceText } from "./text.ts";
import { isNull, type Mapping, type Report } from "./tree.ts";

/** A fleet file that is well-formed YAML, before any environment is chosen. */
export interface FleetSource {
  /** Absolute. */
  file: string;
  environments: string[];
  text: SourceText;
  root: Mapping;
}

export const defaultFiles = ["keelyard.yaml", "keelyard.yml", "keelyard.json"];
const environmentName = /^[a-z0-9][a-z0-9_-]{0,62}$/;

function shown(file: string): string {
  const near = relative(process.cwd(), file);
  return near.startsWith("..") ? file : near;
}

function defaultFileIn(dir: string): string {
  const found = defaultFiles.filter((name) => existsSync(join(dir, name)));
  if (found.length > 1) {
    const hint = "remove all but one, or choose with -f FILE";
    throw keelyardError("file-ambiguous", `${found.join(" and ")} are both in ${dir}`, { hint });
  }
  if (found[0]) return join(dir, found[0]);
  const hint = "name a fleet file with -f FILE, or start one with `keelyard init gke`";
  throw keelyardError("file-not-found", `there is no keelyard.yaml in ${dir}`, { hint });
}

async function readBounded(file: string): Promise<Buffer> {
  try {
    // Reading one byte past the limit also bounds a pipe, whose size is not known beforehand.
    return Buffer.concat(await createReadStream(file, { end: limits.fileBytes }).toArray());
  } catch (thrown) {
    const missing = errnoOf(thrown) === "ENOENT" || errnoOf(thrown) === "ENOTDIR";
    throw new KeelyardError(
      missing
        ? error("file-not-found", `${shown(file)} does not exist`, { hint: "check the path given to -f" })
        : error("file-not-accessible", messageOf(thrown), { hint: "check the owner and mode of the fleet file" }),
    );
  }
}

function environmentsOf(root: Mapping, report: Report): string[] {
  const entry = root.entries.get("environments");
  if (!entry) return [];
  if (entry.value.kind !== "map") {
    const hint = "give each one a key, as in `environments: { dev: {}, prod: {} }`";
    report("invalid-value", "environments must be a map of names to settings", entry.key, hint);
    return [];
  }
  const { entries } = entry.value;
  if (entries.size > limits.environments) {
    const message = `there are ${entries.size} environments, and a file may have ${limits.environments}`;
    report("limit-exceeded", message, entry.key, "split the fleet into several files");
  }
  for (const [name, { key, value }] of entries) {
    if (!environmentName.test(name)) {
      const hint = "use at most 63 lower-case letters, digits, hyphens and underscores";
      report("invalid-name", `"${name}" cannot be the name of an environment`, key, hint);
    } else if (value.kind !== "map") {
      const hint = isNull(value) ? `write \`${name}: {}\` for one that changes nothing` : undefined;
      report("invalid-value", `environment ${name} must be a map of settings`, key, hint);
    }
  }
  return [...entries.keys()];
}

/** Reads text as if it were the content of `file`. Throws a `KeelyardError`. */
export function parseSource(file: string, content: string): FleetSource {
  const text = sourceText(shown(resolve(file)), content);
  const diagnostics: Diagnostic[] = [];
  const report: Report = (code, message, span, hint) => {
    diagnostics.push(error(code, message, { ...(hint && { hint }), ...text.positionOf(span) }));
  };
  const root = parseTree(text, report);
  if (root?.kind === "map") {
    const environments = environmentsOf(root, report);
    if (diagnostics.length === 0) return { file: resolve(file), environments, text, root };
  } else if (root) {
    // It may be a key or a password file that was named by mistake.
    text.conceal(root.span);
    const hint = "a fleet file starts with `apiVersion: keelyard/v1`";
    const message = `the file holds ${root.kind === "list" ? "a list" : "plain text"}, not a map of settings`;
    report("invalid-value", message, root.span, hint);
  }
  throw new KeelyardError(diagnostics);
}

/** Reads a fleet file, or the default one of a folder or of the working directory. Throws a `KeelyardError`. */
export async function readSource(file: string | undefined): Promise<FleetSource> {
  const given = resolve(file ?? ".");
  const isFolder = (await stat(given).catch(() => undefined))?.isDirectory();
  const path = isFolder ? defaultFileIn(given) : given;
  const bytes = await readBounded(path);
  if (bytes.length > limits.fileBytes) {
    const message = `${shown(path)} is larger than ${limits.fileBytes / 1024 ** 2} MB`;
    const hint = "write like clusters as one pattern, such as c{1..100}, or split the fleet";
    throw keelyardError("limit-exceeded", message, { hint, file: shown(path) });
  }
  return parseSource(path, decode(bytes));
}

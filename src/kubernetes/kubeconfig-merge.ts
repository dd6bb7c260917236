import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { homedir } from "node:os";
import { delimiter, dirname, join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Document, isSeq, parseDocument } from "yaml";
import { writeAtomically } from "../base/atomic-write.ts";
import { isMap } from "../base/json.ts";
import type { Env } from "../base/proxy.ts";
import { type Diagnostic, warning } from "../diagnostics/diagnostic.ts";
import { errnoOf, type KeelyardError, keelyardError } from "../diagnostics/failure.ts";
import type { Kubeconfig } from "./access.ts";

export interface MergedFile {
  file: string;
  /** A copy of what the file held before. Left out for a new file. */
  backup?: string;
}

interface UserFile {
  path: string;
  text: string | undefined;
  document: Document;
  changed: boolean;
}

type Values = Record<string, unknown>;

const sections = { clusters: "cluster", contexts: "context", users: "user" } as const;

function pathsOf(env: Env): string[] {
  const listed = (env.KUBECONFIG ?? "").split(delimiter).filter(Boolean);
  return listed.length > 0 ? listed.map((path) => resolve(path)) : [join(env.HOME || homedir(), ".kube", "config")];
}

function entriesOf(document: Document, section: string): Values[] {
  const entries: unknown = document.toJS()?.[section];
  return Array.isArray(entries) ? entries : [];
}

/** kubectl does not require `kind`. A file without it is known by having none but a kubeconfig's keys. */
function isKubeconfig(content: unknown): content is Values {
  if (!isMap(content)) return false;
  if (content.kind) return content.kind === "Config";
  const keys = ["apiVersion", "kind", "current-context", "preferences", "extensions", ...Object.keys(sections)];
  return Object.keys(content).every((key) => keys.includes(key));
}

async function readUserFile(path: string): Promise<UserFile> {
  const text = existsSync(path) ? await readFile(path, "utf8") : undefined;
  const document: Document = parseDocument(text ?? "", { logLevel: "silent" });
  const refuse = (problem: string): KeelyardError =>
    keelyardError("kubeconfig-unusable", `can't merge into ${path}: ${problem}`, {
      hint: "fix that file, or name another in KUBECONFIG; nothing was changed",
    });
  // The parser's own message quotes the line, which may hold a key.
  const [problem] = document.errors;
  if (problem) throw refuse(`line ${problem.linePos?.[0].line} is not valid YAML`);
  if (document.toJS() === null) document.contents = document.createNode({ apiVersion: "v1", kind: "Config" });
  const content: unknown = document.toJS();
  if (!isKubeconfig(content)) throw refuse("it is not a kubeconfig");
  const odd = Object.keys(sections).find((key) => content[key] != null && !isSeq(document.get(key)));
  if (odd) throw refuse(`its \`${odd}\` is not a list`);
  return { path, text, document, changed: false };
}

/** As kubectl does: an entry is changed in the first file that has it, and a new one goes to the default file. */
function put(files: UserFile[], fallback: UserFile, section: keyof typeof sections, entry: Values): Diagnostic[] {
  const indexIn = ({ document }: UserFile): number =>
    entriesOf(document, section).findIndex((each) => each?.name === entry.name);
  const file = files.find((each) => indexIn(each) >= 0) ?? fallback;
  const { document } = file;
  const index = indexIn(file);
  const before = entriesOf(document, section)[index]?.[sections[section]] as Values | undefined;
  // A context's namespace is the user's own choice.
  const body: Values = { ...(section === "contexts" && before), ...(entry[sections[section]] as Values) };
  if (isDeepStrictEqual(before, body)) return [];
  file.changed = true;
  if (index >= 0) document.setIn([section, index, sections[section]], document.createNode(body));
  else if (entriesOf(document, section).length > 0) document.addIn([section], document.createNode(entry));
  else document.set(section, document.createNode([entry]));
  if (!before?.server || before.server === body.server) return [];
  const message = `${entry.name} in ${file.path} pointed at ${before.server}, and now points at ${body.server}`;
  return [warning("kubeconfig-entry-replaced", message, { hint: "if that was another cluster, the backup has it" })];
}

async function save({ path, text, document }: UserFile): Promise<MergedFile> {
  const stamp = new Date().toISOString().replace(/[-:.]/g, "");
  const backup = text === undefined ? undefined : `${path}.${stamp}.bak`;
  if (backup) await writeFile(backup, text ?? "", { mode: 0o600, flag: "wx" });
  const merged = /^\s*\{/.test(text ?? "")
    ? `${JSON.stringify(document.toJS(), undefined, 2)}\n`
    : document.toString({ lineWidth: 0, indentSeq: /^\w+:\s*\n +- /m.test(text ?? "") });
  await writeAtomically(path, merged, 0o600);
  return { file: path, backup };
}

/** kubectl holds FILE.lock while it writes a kubeconfig. */
async function lock(path: string): Promise<string> {
  await mkdir(dirname(path), { recursive: true, mode: 0o700 });
  await writeFile(`${path}.lock`, "", { flag: "wx" }).catch((thrown) => {
    if (errnoOf(thrown) !== "EEXIST") throw thrown;
    const hint = `run again; if no kubectl is running, delete ${path}.lock`;
    throw keelyardError("kubeconfig-unusable", `another program is writing ${path}`, { hint });
  });
  return `${path}.lock`;
}

/** Adds or updates these entries in the user's kubeconfig. No other entry changes, nor the current context. */
export async function mergeKubeconfig(
  ours: Kubeconfig,
  env: Env,
): Promise<{ merged: MergedFile[]; diagnostics: Diagnostic[] }> {
  const paths = [...new Set(pathsOf(env))];
  const files = await Promise.all(paths.map(readUserFile));
  const fallback = files.find(({ text }) => text !== undefined) ?? (files.at(-1) as UserFile);
  const diagnostics = (Object.keys(sections) as (keyof typeof sections)[]).flatMap((section) =>
    ours[section].flatMap((entry) => put(files, fallback, section, entry)),
  );
  const changed = files.filter((file) => file.changed);
  const locks: string[] = [];
  try {
    for (const { path, text } of changed) {
      locks.push(await lock(path));
      if ((await readUserFile(path)).text === text) continue;
      throw keelyardError("kubeconfig-unusable", `${path} has just changed`, { hint: "run again" });
    }
    return { merged: await Promise.all(changed.map(save)), diagnostics };
  } finally {
    await Promise.all(locks.map((path) => rm(path, { force: true })));
  }
}

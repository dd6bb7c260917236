import { mkdir, mkdtemp, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { gunzipSync, gzipSync } from "node:zlib";
import { keelyardError } from "../../../../diagnostics/failure.ts";
import type { Run } from "../../../../engine/run.ts";
import { refuseNewer } from "../../../../state/problems.ts";

/** The text files of an installer's directory, by relative path. */
export type Files = Record<string, string>;

/** The installer's log is left out: it repeats the kubeadmin password, and nothing reads it. */
export async function readDirectory(dir: string): Promise<Files> {
  const entries = await readdir(dir, { recursive: true, withFileTypes: true });
  const paths = entries
    .filter((entry) => entry.isFile() && entry.name !== ".openshift_install.log")
    .map((entry) => join(entry.parentPath, entry.name))
    .sort();
  const files: Files = {};
  for (const path of paths) files[relative(dir, path)] = await readFile(path, "utf8");
  return files;
}

export async function writeDirectory(dir: string, files: Files): Promise<void> {
  for (const [path, text] of Object.entries(files)) {
    await mkdir(dirname(join(dir, path)), { recursive: true, mode: 0o700 });
    await writeFile(join(dir, path), text, { mode: 0o600 });
  }
}

/** A new private folder under `parent` that holds these files. */
export async function newDirectory(parent: string, files: Files): Promise<string> {
  const dir = await mkdtemp(join(parent, "openshift-"));
  await writeDirectory(dir, files);
  return dir;
}

const version = 1;

function fileOf(cluster: string): string {
  return `openshift/${cluster}/assets.json.gz`;
}

function concealed(run: Run, files: Files): Files {
  for (const path of ["auth/kubeadmin-password", "master.ign", "worker.ign"]) {
    const text = files[path]?.trim();
    if (text) run.conceal(text);
  }
  return files;
}

/** Puts the installer's directory into the state, so that any machine can carry on. */
export async function storeAssets(run: Run, cluster: string, files: Files): Promise<void> {
  const content = gzipSync(JSON.stringify({ version, files: concealed(run, files) }));
  await run.store.writeFile(fileOf(cluster), content, { secret: true });
}

export async function loadAssets(run: Run, cluster: string): Promise<Files> {
  const content = await run.store.readFile(fileOf(cluster));
  let stored: { version: number; files: Files };
  try {
    stored = JSON.parse(gunzipSync(content ?? "").toString());
  } catch {
    throw keelyardError(
      "openshift-assets",
      `${fileOf(cluster)} in ${run.store.place} is ${content ? "damaged" : "missing"}`,
      {
        hint: "it holds the cluster's keys: restore it from a backup of the state, or destroy the cluster",
      },
    );
  }
  refuseNewer(fileOf(cluster), stored, version);
  return concealed(run, stored.files);
}

export function removeAssets(run: Run, cluster: string): Promise<void> {
  return run.store.removeFile(fileOf(cluster));
}

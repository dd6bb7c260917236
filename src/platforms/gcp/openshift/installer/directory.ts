import { mkdir, mkdtemp, readdir, readFile, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";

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

import { existsSync } from "node:fs";
import { mkdir, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, resolve } from "node:path";
import { digestOf } from "../../base/digest.ts";
import { type Diagnostic, error } from "../../diagnostics/diagnostic.ts";
import { oncePerRun, type Run } from "../../engine/run.ts";
import { isLocalChart, type Release } from "../addon.ts";
import { helm } from "./command.ts";

/** Where a chart from a repository or a registry comes from, as one name. */
export function chartAddress({ chart, repository, version }: Release): string {
  return `${repository ? `${repository.replace(/\/+$/, "")}/` : ""}${chart}@${version}`;
}

/** The arguments of `helm pull` that name the chart. A password goes through a private file or stdin. */
async function signIn(run: Run, release: Release, failure: (reason: string) => Diagnostic): Promise<string[]> {
  const { chart, repository = "", login } = release;
  const home = await mkdtemp(join(run.scratchDir, "repository-"));
  const password = login && (await run.secret(login.password));
  const address = chartAddress(release).replace(/@[^@]*$/, "");
  if (address.startsWith("oci://")) {
    const { host, hostname } = new URL(address);
    // As Docker does, a registry on this machine is spoken to without TLS.
    const args = [address, ...(["localhost", "127.0.0.1", "[::1]"].includes(hostname) ? ["--plain-http"] : [])];
    if (!login) return args;
    const auth = Buffer.from(`${login.username}:${password}`).toString("base64");
    run.conceal(auth);
    await writeFile(join(home, "config.json"), JSON.stringify({ auths: { [host]: { auth } } }), { mode: 0o600 });
    return [...args, `--registry-config=${join(home, "config.json")}`];
  }
  const own = [`--repository-config=${join(home, "repositories.yaml")}`, `--repository-cache=${home}`];
  if (!login) return [chart, `--repo=${repository}`, ...own];
  const args = ["repo", "add", "source", repository, `--username=${login.username}`, "--password-stdin", ...own];
  await helm(run, { args, input: password, failure });
  return [`source/${chart}`, ...own];
}

async function download(run: Run, release: Release, path: string): Promise<void> {
  const failure = (reason: string): Diagnostic =>
    error("chart-unavailable", `can't download ${chartAddress(release)}`, {
      notes: [reason],
      hint: "check its name, `version` and `login`, or set `repository` to a mirror that this machine reaches",
    });
  const source = await signIn(run, release, failure);
  await mkdir(dirname(path), { recursive: true });
  const folder = await mkdtemp(`${path}.`);
  try {
    await helm(run, { args: ["pull", ...source, `--version=${release.version}`, `--destination=${folder}`], failure });
    const [file = ""] = await readdir(folder);
    await rename(join(folder, file), path);
  } finally {
    await rm(folder, { recursive: true, force: true });
  }
}

export interface Chart {
  path: string;
  /** The archive's digest, for one that was downloaded. */
  digest?: string;
}

const fetched = oncePerRun(() => new Map<string, Promise<Chart>>());

/** The chart on disk. It is downloaded once for all of a fleet's clusters, and kept for later runs. */
export function fetchChart(run: Run, release: Release): Promise<Chart> {
  if (isLocalChart(release)) return Promise.resolve({ path: resolve(run.fleet.dir, release.chart) });
  const charts = fetched(run);
  const path = join(run.workDir, "charts", `${digestOf(chartAddress(release)).slice(0, 32)}.tgz`);
  const fetch = async (): Promise<Chart> => {
    if (!existsSync(path)) await download(run, release, path);
    return { path, digest: digestOf(await readFile(path)) };
  };
  const chart = charts.get(path) ?? fetch();
  charts.set(path, chart);
  return chart;
}

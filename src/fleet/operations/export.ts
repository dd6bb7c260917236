import { mkdir, readdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { errnoOf, keelyardError } from "../../diagnostics/failure.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { listNames } from "../../spec/names.ts";
import { observeChecked } from "../observe.ts";
import type { ExportOptions } from "../options.ts";
import type { ExportResult, RunResult } from "../results.ts";
import { withSession } from "../session.ts";

async function assertEmpty(dir: string): Promise<void> {
  const names = await readdir(dir).catch((thrown: unknown) => (errnoOf(thrown) === "ENOENT" ? [] : undefined));
  if (names?.length === 0) return;
  const hint = "name a new or empty folder; nothing is ever written over";
  throw keelyardError("export-refused", `${dir} is not an empty folder`, { hint });
}

function omissions({ clusters, document }: Fleet, exported: readonly string[]): string[] {
  const elsewhere = [...clusters.values()].filter(({ name }) => !exported.includes(name));
  const withAddons = exported.filter((name) => document.clusters?.[name]?.addons);
  return [
    ...[...new Set(elsewhere.map(({ platform }) => platform))].map((platform) => {
      const names = elsewhere.filter((cluster) => cluster.platform === platform).map(({ name }) => name);
      return `The ${platform} clusters, which take steps that OpenTofu can't: ${listNames(names)}.`;
    }),
    ...(withAddons.length > 0
      ? [`The Helm releases and manifests in ${listNames(withAddons)}. They keep running.`]
      : []),
    ...(document.rollout ? ["The rollout's waves: OpenTofu changes every cluster at once."] : []),
    "A back end for the state, which is local until you add one.",
  ];
}

function readme({ name, environment }: Fleet, leftOut: readonly string[]): string {
  return `# ${name}${environment === undefined ? "" : ` (${environment})`}

Exported from a Keelyard fleet file. \`tofu init && tofu apply\` imports what exists; \`imports.tf\` can go after that.
From then on, do not run \`keelyard apply\` or \`keelyard destroy\` on this fleet.

An import can't read a cluster's labels and \`min_master_version\`, or a pool's taints. Where the root has any, the first
plan shows them as updates, which set what is there already. Clusters have the provider's deletion protection on.

## Left out

${leftOut.map((sentence) => `- ${sentence}\n`).join("")}`;
}

/** Writes a plain OpenTofu root for the fleet's GCP resources, with `import` blocks for what exists. */
export function exportRoot(fleet: Fleet, options: ExportOptions): Promise<ExportResult> {
  const empty: Omit<ExportResult, keyof RunResult> = { files: [], imports: 0, creates: 0, leftOut: [] };
  return withSession(fleet, options, { command: "export", takesLock: false, empty }, async (session) => {
    await assertEmpty(options.dir);
    const exporter = (await observeChecked(session)).find(({ observation }) => observation.export)?.observation;
    if (!exporter?.export) {
      const hint = "only resources on Google Cloud go through OpenTofu";
      throw keelyardError("export-refused", "this fleet has nothing to export", { hint });
    }
    const root = await exporter.export();
    const leftOut = [...omissions(fleet, root.clusters), ...root.leftOut];
    const files = { "README.md": readme(fleet, leftOut), ...root.files };
    await mkdir(options.dir, { recursive: true });
    for (const [name, text] of Object.entries(files)) await writeFile(join(options.dir, name), text, { flag: "wx" });
    return { files: Object.keys(files), imports: root.imports, creates: root.creates, leftOut };
  });
}

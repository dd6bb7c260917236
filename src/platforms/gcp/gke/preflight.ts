import type { Change } from "../../../engine/change.ts";
import { clustersOf } from "../../../spec/fleet.ts";
import { ifAllowed } from "../api/client.ts";
import { settingsOf } from "../api/credentials.ts";
import { findProject } from "../api/projects.ts";
import type { GcpRun } from "../run.ts";
import { checkQuotas } from "./checks/quota.ts";
import { gkeCluster } from "./schema.ts";
import { checkVersions, type Preflight } from "./versions.ts";

async function quotas(run: GcpRun, names: readonly string[], changes: readonly Change[]): Promise<Preflight> {
  const own = changes.filter(({ type }) => type.startsWith("google_container_"));
  if (own.every(({ action }) => action === "delete")) return { diagnostics: [] };
  const client = run.client;
  if (!(await findProject(client, settingsOf(run).project))) return { diagnostics: [], incomplete: true };
  const leaving = own.filter(({ action }) => action === "delete").flatMap(({ cluster }) => cluster ?? []);
  const check = checkQuotas(client, run.fleet, names, leaving).then((found) => ({
    diagnostics: found ?? [],
    incomplete: !found,
  }));
  // Whoever may not read quotas may still create clusters.
  return (await ifAllowed(check)) ?? { diagnostics: [] };
}

export async function preflight(run: GcpRun, names: readonly string[], changes: readonly Change[]): Promise<Preflight> {
  if (names.length === 0) return { diagnostics: [] };
  const present = new Set(names);
  const clusters = clustersOf(run.fleet, gkeCluster).filter(({ name }) => present.has(name));
  const getsVersion = ({ type, action, fields }: Change): boolean =>
    type === "google_container_cluster" &&
    (action !== "update" || !!fields?.some(({ path }) => path === "min_master_version"));
  const versioned = new Set(changes.filter(getsVersion).map(({ cluster }) => cluster));
  const [versions, shortages] = await Promise.all([
    checkVersions(
      run,
      clusters.filter(({ name }) => versioned.has(name)),
    ),
    quotas(run, names, changes),
  ]);
  return {
    diagnostics: [...versions.diagnostics, ...shortages.diagnostics],
    incomplete: versions.incomplete || shortages.incomplete,
  };
}

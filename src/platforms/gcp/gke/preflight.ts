import { type Diagnostic, warning } from "../../../diagnostics/diagnostic.ts";
import type { Change } from "../../../engine/change.ts";
import { type Cluster, clustersOf } from "../../../spec/fleet.ts";
import { ifAllowed } from "../api/client.ts";
import { settingsOf } from "../api/credentials.ts";
import { findProject } from "../api/projects.ts";
import type { GcpRun } from "../run.ts";
import type { Preflight } from "../tenant.ts";
import type { LiveCluster } from "./api.ts";
import { checkQuotas } from "./checks/quota.ts";
import { ownClusters } from "./live.ts";
import { type GkeSpec, gkeCluster } from "./schema.ts";
import { checkVersions } from "./versions.ts";

/** The provider leaves these as they are when they leave its configuration, so its plan says nothing of them. */
function settingsThatStay({ name, spec }: Cluster<GkeSpec>, live: LiveCluster | undefined): Diagnostic[] {
  const stays = (what: string, hint: string, ...at: string[]): Diagnostic =>
    warning("setting-stays", `${name} still has ${what}, which an apply does not take away`, {
      at: ["clusters", name, ...at],
      hint,
    });
  const update = `gcloud container clusters update ${name} --location ${live?.location}`;
  const restricted =
    spec.authorizedNetworks ||
    spec.private?.publicEndpoint === false ||
    spec.overrides?.master_authorized_networks_config;
  const found: Diagnostic[] = [];
  if (live?.masterAuthorizedNetworksConfig?.enabled && !restricted) {
    found.push(
      stays("authorized networks", `declare them, or run \`${update} --no-enable-master-authorized-networks\``),
    );
  }
  if (live?.workloadIdentityConfig?.workloadPool && !spec.workloadIdentity) {
    found.push(stays("Workload Identity", `run \`${update} --disable-workload-identity\``, "workloadIdentity"));
  }
  for (const { name: pool, config } of live?.nodePools ?? []) {
    const declared = spec.nodePools[pool];
    if (declared && config?.accelerators?.length && !declared.gpus && !declared.overrides?.node_config) {
      found.push(
        stays(`GPUs in ${pool}`, "give the pool another name, so that a new one takes its place", "nodePools", pool),
      );
    }
  }
  return found;
}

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
  const [versions, live, shortages] = await Promise.all([
    checkVersions(
      run,
      clusters.filter(({ name }) => versioned.has(name)),
    ),
    ownClusters(run),
    quotas(run, names, changes),
  ]);
  const staying = clusters.flatMap((cluster) => settingsThatStay(cluster, live.get(cluster.name)));
  return {
    diagnostics: [...versions.diagnostics, ...staying, ...shortages.diagnostics],
    incomplete: versions.incomplete || shortages.incomplete,
  };
}

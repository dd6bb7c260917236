import { type Diagnostic, error } from "../../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../../diagnostics/failure.ts";
import type { Resource } from "../../tofu/resource.ts";
import type { Checkup } from "../platform.ts";
import { settingsOf } from "./api/credentials.ts";
import { type GcpRun, readProjectNumber } from "./run.ts";

/** For each kind of resource, a permission that making it takes, and a predefined role that has it. */
const requirements: Record<string, [permission: string, role: string][]> = {
  google_project_service: [["serviceusage.services.enable", "roles/serviceusage.serviceUsageAdmin"]],
  google_project_iam_member: [["resourcemanager.projects.setIamPolicy", "roles/resourcemanager.projectIamAdmin"]],
  google_service_account: [["iam.serviceAccounts.create", "roles/iam.serviceAccountAdmin"]],
  google_compute_network: [["compute.networks.create", "roles/compute.networkAdmin"]],
  google_compute_subnetwork: [["compute.subnetworks.create", "roles/compute.networkAdmin"]],
  google_compute_firewall: [["compute.firewalls.create", "roles/compute.securityAdmin"]],
  google_dns_managed_zone: [["dns.managedZones.create", "roles/dns.admin"]],
  google_container_cluster: [
    ["container.clusters.create", "roles/container.admin"],
    ["iam.serviceAccounts.actAs", "roles/iam.serviceAccountUser"],
    ["compute.instanceGroupManagers.list", "roles/compute.viewer"],
  ],
};

export function projectNotFound(project: string): Diagnostic {
  return error("project-not-found", `the project ${project} does not exist, or these credentials may not see it`, {
    at: ["gcp", "project"],
    hint: "check its id with `gcloud projects list`, or add `gcp.create` to have it created",
  });
}

async function checkPermissions(run: GcpRun, project: string, resources: readonly Resource[]): Promise<Checkup> {
  const inProject = resources.filter(({ body }) => "project" in body && body.project === project);
  const roles = new Map(inProject.flatMap(({ type }) => requirements[type] ?? []));
  const subject = "Google permissions";
  if (roles.size === 0) return { subject, found: "none needed", diagnostics: [] };
  const path = `projects/${project}:testIamPermissions`;
  const asked = { permissions: [...roles.keys()] };
  const { permissions = [] } = await run.client.call<Partial<typeof asked>>("POST", "resourcemanager", path, asked);
  const missing = [...roles].filter(([permission]) => !permissions.includes(permission));
  if (missing.length === 0) return { subject, found: `all ${roles.size} that were tested`, diagnostics: [] };
  const lacking = error(
    "gcp-permissions",
    `the credentials lack ${missing.length} of the permissions needed in ${project}`,
    {
      notes: missing.map(([permission]) => permission),
      hint: `grant them ${[...new Set(missing.map(([, role]) => role))].join(", ")}`,
    },
  );
  return { subject, diagnostics: [lacking] };
}

export async function checkGcp(run: GcpRun, resources: () => Promise<Resource[]>): Promise<Checkup[]> {
  const { project, create, impersonate } = settingsOf(run);
  try {
    await run.client.token();
  } catch (thrown) {
    return [{ subject: "Google credentials", diagnostics: diagnosticsOf(thrown) }];
  }
  const source = run.env.GOOGLE_OAUTH_ACCESS_TOKEN ? "GOOGLE_OAUTH_ACCESS_TOKEN" : "Application Default Credentials";
  const found = impersonate ? `${source}, acting as ${impersonate}` : source;
  const credentials = { subject: "Google credentials", found, diagnostics: [] };
  const subject = "Google project";
  if (await readProjectNumber(run)) {
    return [
      credentials,
      { subject, found: project, diagnostics: [] },
      await checkPermissions(run, project, await resources()),
    ];
  }
  if (create) return [credentials, { subject, found: `${project} will be created`, diagnostics: [] }];
  return [credentials, { subject, diagnostics: [projectNotFound(project)] }];
}

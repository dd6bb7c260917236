import { type Diagnostic, error, warning } from "../../../diagnostics/diagnostic.ts";
import { listNames } from "../../../spec/names.ts";
import { pathText } from "../../../spec/wording.ts";
import type { GcpSettings } from "../schema.ts";
import { type Grant, grantsFor, memberOf } from "./grants.ts";
import type { LiveAccess, LiveNetworks } from "./live.ts";
import type { Vpc } from "./model.ts";

function commandFor({ role, subnet }: Grant, member: string, host: string): string {
  const command = subnet
    ? `compute networks subnets add-iam-policy-binding ${subnet.name} --region ${subnet.region} --project ${host}`
    : `projects add-iam-policy-binding ${host}`;
  return `gcloud ${command} --member ${member} --role ${role}`;
}

function* checkGrants(vpc: Vpc, access: LiveAccess, { projectNumber }: LiveNetworks): Generator<Diagnostic> {
  const missing: { grant: Grant; member: string; certain: boolean }[] = [];
  for (const grant of grantsFor(vpc)) {
    const member = memberOf(grant.agent, projectNumber ?? "PROJECT_NUMBER");
    const policies = [
      access.projectGrants,
      grant.subnet?.existing ? access.subnetGrants.get(grant.subnet.name) : new Set(),
    ];
    if (policies.some((policy) => policy?.has(`${grant.role} ${member}`))) continue;
    missing.push({ grant, member, certain: projectNumber !== undefined && !policies.includes(undefined) });
  }
  if (missing.length === 0) return;
  const roles = listNames([...new Set(missing.map(({ grant }) => grant.role))]);
  const certain = missing.some((one) => one.certain);
  const message = certain
    ? `GKE's service agents lack ${roles} in the host project ${vpc.project}`
    : `GKE's service agents need ${roles} in the host project ${vpc.project}, and Keelyard can't see that they have them`;
  // A custom role, or one on a folder, may give the same permissions unseen, so this does not stop a run.
  yield warning("grants-missing", message, {
    at: [...vpc.at, "project"],
    notes: missing.map(({ grant, member }) => commandFor(grant, member, vpc.project)),
    hint: `ask the owner of ${vpc.project} to run these, or add \`iam\` to ${pathText([...vpc.at, "manage"])}`,
  });
}

/** What the owner of an existing network has to have done, since Keelyard may not do it. */
export function* checkAccess(vpc: Vpc, live: LiveNetworks, settings: GcpSettings): Generator<Diagnostic> {
  const access = live.access.get(vpc.name);
  const { name, project, at, manage } = vpc;
  if (!access) return;
  if (!access.exists) {
    const hint = "check the name and `project`; if another environment owns the network, apply that one first";
    yield error("existing-not-found", `${project} has no network ${name}`, { at, hint });
    return;
  }
  if (access.attached === false && !(settings.create && manage.includes("iam"))) {
    yield error("project-not-attached", `${settings.project} is not a service project of ${project}`, {
      at: [...at, "project"],
      hint: `ask a Shared VPC admin to run \`gcloud compute shared-vpc associated-projects add ${settings.project} --host-project ${project}\``,
    });
  }
  if (access.hostServesGke === false && grantsFor(vpc).length > 0) {
    yield error("host-api-disabled", `GKE's API is off in the host project ${project}, and must be on there too`, {
      at: [...at, "project"],
      hint: `ask its owner to run \`gcloud services enable container.googleapis.com --project ${project}\``,
    });
  }
  if (!manage.includes("iam")) yield* checkGrants(vpc, access, live);
  const { natRegions } = access;
  if (!natRegions || manage.includes("nat") || vpc.spec?.nat === false) return;
  for (const region of new Set(vpc.subnets.filter(({ nat }) => nat).map((subnet) => subnet.region))) {
    if (natRegions.has(region)) continue;
    const message = `${name} has no Cloud NAT in ${region}, so its private nodes may reach only Google's own services`;
    const hint = `unless they have another way out, ask the network's owner for one, or add \`nat\` to ${pathText([...at, "manage"])}`;
    yield warning("nat-missing", message, { at, hint });
  }
}

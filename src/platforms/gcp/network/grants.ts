import type { Vpc } from "./model.ts";

/** One of Google's service agents of the clusters' project. Its email is `PREFIX` + the project's number + `SUFFIX`. */
export interface Agent {
  name: string;
  prefix: string;
  suffix: string;
}

export interface Grant {
  role: string;
  agent: Agent;
  /** Left out for a role on the host project. */
  subnet?: Vpc["subnets"][number];
}

const gkeAgent = { name: "gke", prefix: "service-", suffix: "@container-engine-robot.iam.gserviceaccount.com" };
const apisAgent = { name: "apis", prefix: "", suffix: "@cloudservices.gserviceaccount.com" };

export function memberOf({ prefix, suffix }: Agent, projectNumber: string): string {
  return `serviceAccount:${prefix}${projectNumber}${suffix}`;
}

/** What GKE needs in the host project of a Shared VPC, by GKE's "Configure clusters with Shared VPC". */
export function grantsFor(vpc: Vpc): Grant[] {
  const subnets = vpc.shared ? vpc.subnets.filter(({ users }) => users.length > 0) : [];
  if (subnets.length === 0) return [];
  return [
    { role: "roles/container.hostServiceAgentUser", agent: gkeAgent },
    ...(vpc.manage.includes("firewalls") ? [{ role: "roles/compute.securityAdmin", agent: gkeAgent }] : []),
    ...subnets.flatMap((subnet) =>
      [gkeAgent, apisAgent].map((agent) => ({ role: "roles/compute.networkUser", agent, subnet })),
    ),
  ];
}

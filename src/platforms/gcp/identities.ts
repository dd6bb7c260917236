import type { ResourceType } from "../../tofu/resource.ts";
import type { Service } from "./api/client.ts";
import { lastPart } from "./names.ts";

/** A resource's top-level arguments that are known before an apply. */
export type Known = Record<string, string>;

/** Where the API has a resource, and what the provider imports it by. */
export interface Identity {
  service: Service;
  /** A template over its known arguments. A reference that is a path or a link stands for its last part. */
  path: string;
  /** @default path */
  importId?: string;
  /** It has neither labels nor a description. */
  unmarkable?: boolean;
  /** It is a member of the IAM policy of `path`, which this method and suffix read. */
  policy?: { method: "GET" | "POST"; suffix: string };
}

const global = (collection: string): Identity => ({
  service: "compute",
  path: `projects/{project}/global/${collection}/{name}`,
});

const regional = (collection: string): Identity => ({
  service: "compute",
  path: `projects/{project}/regions/{region}/${collection}/{name}`,
});

const zonal = (collection: string): Identity => ({
  service: "compute",
  path: `projects/{project}/zones/{zone}/${collection}/{name}`,
});

const posted = { method: "POST", suffix: ":getIamPolicy" } as const;

/** Clusters, pools, NATs and APIs have finders of their own, in inventory.ts. */
export const identities: Partial<Record<ResourceType, Identity>> = {
  google_project: { service: "resourcemanager", path: "projects/{project_id}" },
  google_project_iam_member: {
    service: "resourcemanager",
    path: "projects/{project}",
    importId: "{project}",
    policy: posted,
  },
  google_service_account: {
    service: "iam",
    path: "projects/{project}/serviceAccounts/{account_id}@{project}.iam.gserviceaccount.com",
  },
  google_service_account_iam_member: { service: "iam", path: "{service_account_id*}", policy: posted },
  google_compute_network: global("networks"),
  google_compute_firewall: global("firewalls"),
  google_compute_global_address: global("addresses"),
  google_compute_health_check: global("healthChecks"),
  google_compute_http_health_check: global("httpHealthChecks"),
  google_compute_subnetwork: regional("subnetworks"),
  google_compute_subnetwork_iam_member: {
    service: "compute",
    path: "projects/{project}/regions/{region}/subnetworks/{subnetwork}",
    policy: { method: "GET", suffix: "/getIamPolicy" },
  },
  google_compute_router: regional("routers"),
  google_compute_address: regional("addresses"),
  google_compute_forwarding_rule: regional("forwardingRules"),
  google_compute_region_backend_service: regional("backendServices"),
  google_compute_target_pool: regional("targetPools"),
  google_compute_instance: zonal("instances"),
  google_compute_instance_group: zonal("instanceGroups"),
  google_dns_managed_zone: { service: "dns", path: "projects/{project}/managedZones/{name}" },
  google_dns_managed_zone_iam_member: {
    service: "dns",
    path: "projects/{project}/managedZones/{managed_zone}",
    policy: posted,
  },
  google_dns_record_set: {
    service: "dns",
    path: "projects/{project}/managedZones/{managed_zone}/rrsets/{name}/{type}",
    unmarkable: true,
  },
  google_storage_bucket: { service: "storage", path: "b/{name}", importId: "{project}/{name}" },
  google_storage_bucket_iam_member: {
    service: "storage",
    path: "b/{bucket}",
    policy: { method: "GET", suffix: "/iam" },
  },
};

/** Undefined if an argument is not known. `{name*}` keeps a path whole. */
export function fillIn(template: string, known: Known): string | undefined {
  let complete = true;
  const text = template.replace(/\{(\w+)(\*?)\}/g, (_match, key: string, whole: string) => {
    const value = known[key];
    complete &&= value !== undefined;
    return whole ? (value ?? "") : lastPart(value ?? "");
  });
  return complete ? text : undefined;
}

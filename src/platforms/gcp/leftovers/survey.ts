import { GcpError } from "../api/client.ts";
import { pathOf } from "../api/compute.ts";
import { settingsOf } from "../api/credentials.ts";
import type { Marked } from "../mark.ts";
import type { GcpRun } from "../run.ts";
import type { Listed } from "./ownership.ts";

/** Each collection's resource type, in an order in which they can be deleted. Firewall rules name the owner, and go last. */
export const leftoverTypes: Record<string, string> = {
  forwardingRules: "google_compute_forwarding_rule",
  targetHttpProxies: "google_compute_target_http_proxy",
  targetHttpsProxies: "google_compute_target_https_proxy",
  urlMaps: "google_compute_url_map",
  backendServices: "google_compute_backend_service",
  targetPools: "google_compute_target_pool",
  networkEndpointGroups: "google_compute_network_endpoint_group",
  instanceGroups: "google_compute_instance_group",
  healthChecks: "google_compute_health_check",
  httpHealthChecks: "google_compute_http_health_check",
  addresses: "google_compute_address",
  firewalls: "google_compute_firewall",
};

const applicationOnly = ["targetHttpProxies", "targetHttpsProxies", "urlMaps"];
const globalOnly = ["httpHealthChecks", "firewalls"];

interface Raw extends Marked {
  name: string;
  selfLink: string;
  network?: string;
  subnetwork?: string;
  targetTags?: string[];
  protocol?: string;
  /** Names what refers to it, where every other field names what it refers to. */
  usedBy?: unknown;
  users?: unknown;
}

const links = new RegExp(`projects/[^"]+/(${Object.keys(leftoverTypes).join("|")})/[^"/]+`, "g");

function listed(collection: string, { selfLink, usedBy: _, users: __, description, ...raw }: Raw): Listed {
  const [network, subnetwork] = [raw.network, raw.subnetwork].map((link) => link && pathOf(link));
  const uses = JSON.stringify(raw).match(links) ?? [];
  return { ...raw, description, collection, path: pathOf(selfLink), network, subnetwork, uses };
}

/** What the account may not list is passed over aloud: it need not be there, and must not stop a removal. */
export function listCompute(run: GcpRun, project: string, collection: string): Promise<Raw[]> {
  const [scope, field] = globalOnly.includes(collection) ? ["global", "items"] : ["aggregated", collection];
  return run.client.list<Raw>("compute", `projects/${project}/${scope}/${collection}`, field).catch((thrown): Raw[] => {
    if (!(thrown instanceof GcpError && thrown.status === 403)) throw thrown;
    const [step, reason] = [
      `look for ${collection} that Kubernetes left`,
      `this account may not list them in ${project}`,
    ];
    run.emit({ kind: "skipped", unit: "gcp", step, reason });
    return [];
  });
}

/** All that could be part of a load balancer in the fleet's project, and the firewall rules of these host projects. */
export async function surveyBalancers(run: GcpRun, hosts: readonly string[]): Promise<Listed[]> {
  const { project } = settingsOf(run);
  const list = async (collection: string, where = project): Promise<Listed[]> =>
    (await listCompute(run, where, collection)).map((raw) => listed(collection, raw));
  const items = await Promise.all([
    ...Object.keys(leftoverTypes).flatMap((collection) =>
      applicationOnly.includes(collection) ? [] : [list(collection)],
    ),
    ...[...new Set(hosts)].filter((host) => host !== project).map((host) => list("firewalls", host)),
  ]);
  const servesHttp = items.flat().some((item) => /^(HTTP|H2C)/.test((item as Partial<Raw>).protocol ?? ""));
  return [...items, ...(servesHttp ? await Promise.all(applicationOnly.map((each) => list(each))) : [])].flat();
}

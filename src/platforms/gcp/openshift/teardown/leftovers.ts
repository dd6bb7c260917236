import { createHash } from "node:crypto";
import { pathOf } from "../../api/compute.ts";
import { type Marked, readMark } from "../../mark.ts";
import type { GcpRun } from "../../run.ts";
import type { Blueprint } from "../blueprint.ts";
import { clusterInstances } from "../live-machines.ts";
import { ownerLabelOf } from "../resources/frame.ts";

// What counts as the cluster's follows the installer's pkg/destroy/gcp.

/** Something that the cluster made itself. */
export interface Leftover {
  /** The provider's resource type. */
  type: string;
  name: string;
  /** Its path in its API. */
  path: string;
}

export interface Leftovers {
  /** The names of its Services' load balancers. */
  balancers: string[];
  /** These use our machines and network. Each batch can go once those before it have. */
  dependants: Leftover[][];
  /** These can go only once our machines have. */
  disks: Leftover[];
  buckets: Leftover[];
  accounts: Leftover[];
}

interface Listed extends Marked {
  name: string;
  selfLink: string;
  instances?: string[];
  backends?: { group: string }[];
}

const lastOf = (link: string): string => link.slice(link.lastIndexOf("/") + 1);

/** What Keelyard made is OpenTofu's to delete, and another fleet's is nobody's. */
const isUnmarked = (item: Marked): boolean => readMark(item) === undefined;

function leftoversOf(type: string, items: readonly Listed[]): Leftover[] {
  return items
    .filter(isUnmarked)
    .map(({ name, selfLink }) => ({ type: `google_compute_${type}`, name, path: pathOf(selfLink) }));
}

async function computeLeftovers(
  run: GcpRun,
  { project, region }: Blueprint,
  infraId: string,
  known: readonly string[],
): Promise<Pick<Leftovers, "balancers" | "dependants" | "disks">> {
  const list = (scope: string, collection: string): Promise<Listed[]> =>
    run.client.list(
      "compute",
      `projects/${project}/${scope}/${collection}`,
      scope === "aggregated" ? collection : "items",
    );
  const regional = `regions/${region}`;
  const uid = createHash("md5").update(infraId).digest("hex").slice(0, 16);
  const [instances, pools, services] = await Promise.all([
    clusterInstances(run, project, infraId),
    list(regional, "targetPools"),
    list(regional, "backendServices"),
  ]);
  const isMember = (link: string): boolean =>
    lastOf(link).startsWith(`${infraId}-`) || lastOf(link) === `k8s-ig--${uid}`;
  // One without members could be any cluster's.
  const servesOnlyUs = ({ name, instances: machines = [], backends = [] }: Listed): boolean => {
    const members = [...machines, ...backends.map(({ group }) => group)];
    return /^a[0-9a-f]{30,50}$/.test(name) && members.length > 0 && members.every(isMember);
  };
  const balancers = [...new Set([...known, ...[...pools, ...services].filter(servesOnlyUs).map(({ name }) => name)])];
  const names = new Set([
    ...balancers.flatMap((name) => [name, `${name}-hc`, `k8s-fw-${name}`, `k8s-${name}-http-hc`]),
    ...[`k8s-ig--${uid}`, `k8s-${uid}-node`, `k8s-${uid}-node-hc`, `k8s-${uid}-node-http-hc`],
  ]);
  const named = (type: string, items: Listed[]): Leftover[] =>
    leftoversOf(
      type,
      items.filter(({ name }) => names.has(name)),
    );
  const [rules, addresses, checks, httpChecks, firewalls, groups, disks] = await Promise.all([
    list(regional, "forwardingRules"),
    list(regional, "addresses"),
    list("aggregated", "healthChecks"),
    list("global", "httpHealthChecks"),
    list("global", "firewalls"),
    list("aggregated", "instanceGroups"),
    list("aggregated", "disks"),
  ]);
  return {
    balancers,
    dependants: [
      named("forwarding_rule", rules),
      [...named("target_pool", pools), ...named("region_backend_service", services), ...named("address", addresses)],
      [...named("health_check", checks), ...named("http_health_check", httpChecks), ...named("firewall", firewalls)],
      named("instance_group", groups),
      leftoversOf("instance", instances),
    ],
    disks: leftoversOf(
      "disk",
      disks.filter(({ labels }) => labels?.[ownerLabelOf(infraId)] === "owned"),
    ),
  };
}

/** `known` holds load balancers that an earlier look found, while they still had members. */
export async function findLeftovers(
  run: GcpRun,
  blueprint: Blueprint,
  infraId: string,
  known: readonly string[],
): Promise<Leftovers> {
  const client = run.client;
  const { project } = blueprint;
  const prefix = `${infraId}-`;
  const [compute, buckets, accounts] = await Promise.all([
    computeLeftovers(run, blueprint, infraId, known),
    client.list<Marked & { name: string }>("storage", `b?project=${project}&prefix=${prefix}`, "items"),
    client.list<Marked & { email: string; displayName?: string }>(
      "iam",
      `projects/${project}/serviceAccounts?pageSize=100`,
      "accounts",
    ),
  ]);
  return {
    ...compute,
    buckets: buckets
      .filter((bucket) => isUnmarked(bucket) && bucket.name.startsWith(`${prefix}image-registry`))
      .map(({ name }) => ({ type: "google_storage_bucket", name, path: `b/${name}` })),
    accounts: accounts
      .filter(
        (account) =>
          isUnmarked(account) && (account.email.startsWith(prefix) || account.displayName?.startsWith(prefix)),
      )
      .map(({ email }) => ({
        type: "google_service_account",
        name: email,
        path: `projects/${project}/serviceAccounts/${email}`,
      })),
  };
}

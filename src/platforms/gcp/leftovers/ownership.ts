import { readMark } from "../mark.ts";
import type { ComputeItem } from "./sweep.ts";

/** The names of cloud-provider-gcp, ingress-gce and the Gateway controller. Keelyard's own resources bear a mark. */
function isFromKubernetes(item: ComputeItem): boolean {
  return /^(k8s\d?-|gkegw\d-|a[0-9a-f]{31}(-|$))/.test(item.name) && readMark(item) === undefined;
}

/** The name of the Service's load balancer that this is a part of, in cloud-provider-gcp's naming scheme. */
export function balancerOf({ name }: ComputeItem): string | undefined {
  return /^(?:k8s-(?:fw-)?)?(a[0-9a-f]{31})(?:-|$)/.exec(name)?.[1];
}

/** The names that share an id with this firewall rule: its load balancer's, or its cluster's in either naming scheme. */
function relatedNames(rule: ComputeItem): RegExp[] {
  const balancer = balancerOf(rule);
  const id = /^k8s-(?:fw-l7--)?([0-9a-f]{16})(?:-node|$)/.exec(rule.name)?.[1];
  const uid = /^k8s[23]-([0-9a-z]{8})-/.exec(rule.name)?.[1];
  return [
    balancer && `^${balancer}$`,
    id && `^k8s-${id}-node$|^k8s-.*--${id}$|^k8s1-${id.slice(0, 8)}-`,
    uid && `^k8s2-([0-9a-z]{2,3}-)?${uid}-`,
  ].flatMap((source) => (source ? [new RegExp(source)] : []));
}

/** Health checks, and the empty backend services with which a Gateway answers 404, serve nobody by themselves. */
function isAccessory({ collection, uses }: ComputeItem): boolean {
  if (collection === "backendServices") return uses.every((path) => /[hH]ealthChecks\//.test(path));
  return collection === "healthChecks" || collection === "httpHealthChecks";
}

/** How one kind of cluster recognises what is its own. */
export interface Owner {
  /** Whether only this cluster's nodes have this network tag, in this network. */
  hasNodeTag(tag: string, network: string | undefined): boolean;
  /** Whether something other than a firewall rule's tags shows that it is this cluster's. */
  owns(item: ComputeItem): boolean;
}

/**
 * What Kubernetes made for one cluster, among all that the project holds: the firewall rules that aim only at its
 * nodes, what shares an id with those, what the owner recognises, and what serves nothing but these.
 */
export function ownedBy(owner: Owner, all: readonly ComputeItem[]): ComputeItem[] {
  const items = all.filter(isFromKubernetes);
  const rules = items.filter(
    ({ network, targetTags = [] }) =>
      targetTags.length > 0 && targetTags.every((tag) => owner.hasNodeTag(tag, network)),
  );
  const patterns = rules.flatMap(relatedNames);
  const isRelated = ({ collection, name }: ComputeItem): boolean =>
    collection !== "firewalls" && patterns.some((pattern) => pattern.test(name));
  const owned = new Set(
    items.filter((item) => rules.includes(item) || isRelated(item) || owner.owns(item)).map(({ path }) => path),
  );

  const accessories = new Set(items.filter(isAccessory).map(({ path }) => path));
  const servesOnlyOwned = ({ path, uses }: ComputeItem): boolean => {
    const served = accessories.has(path)
      ? all.filter((other) => other.uses.includes(path)).map((other) => other.path)
      : uses.filter((used) => !accessories.has(used));
    return served.length > 0 && served.every((link) => owned.has(link));
  };
  for (;;) {
    const more = items.filter((item) => !owned.has(item.path) && servesOnlyOwned(item));
    if (more.length === 0) return items.filter(({ path }) => owned.has(path));
    for (const { path } of more) owned.add(path);
  }
}

import { type Diagnostic, warning } from "../diagnostics/diagnostic.ts";
import { type Expiry, nearest } from "./certificates.ts";
import type { Cluster } from "./cluster.ts";
import { kubeletCertificate } from "./facts.ts";

const warningDays = 60;
const dayMs = 86_400_000;

/** The control planes' certificate that runs out first. kubelet renews its own. */
export function nearestExpiry({ joinedControlPlanes }: Cluster): (Expiry & { host: string }) | undefined {
  const all = joinedControlPlanes.flatMap(
    ({ name: host, facts }) => facts?.certificates.map((found) => ({ ...found, host })) ?? [],
  );
  return nearest(all.filter(({ name }) => name !== kubeletCertificate));
}

export function checkExpiry(
  cluster: string,
  found: (Expiry & { host: string }) | undefined,
  now = Date.now(),
): Diagnostic[] {
  const left = (found?.expires.getTime() ?? Number.POSITIVE_INFINITY) - now;
  if (!found || left > warningDays * dayMs) return [];
  const days = Math.floor(left / dayMs);
  const when = left <= 0 ? "have expired" : `expire in ${days === 1 ? "1 day" : `${days} days`}`;
  return [
    warning("certificates-expiring", `certificates of ${cluster} ${when}`, {
      cluster,
      notes: [`first ${found.name} on ${found.host}, at ${found.expires.toISOString()}`],
      hint: found.isAuthority
        ? "kubeadm can't renew an authority: rotate it by hand, or move to a new cluster"
        : `run \`keelyard renew-certs ${cluster}\`; an upgrade renews them too`,
    }),
  ];
}

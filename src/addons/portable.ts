import { type Diagnostic, error } from "../diagnostics/diagnostic.ts";
import { type Addon, ownAddons } from "./addon.ts";
import { certManagerAddons, http01Solver } from "./builtin/cert-manager.ts";
import { traefikClass, traefikRelease } from "./builtin/traefik.ts";
import type { PortableAddons } from "./schema.ts";

export interface PortableContext {
  /** Whether a Service of type LoadBalancer gets an address. Without one, Traefik listens on node ports. */
  loadBalancer: boolean;
  /** The add-ons of the same unit that Traefik must wait for, such as the one that hands out addresses. */
  ingressNeeds?: readonly string[];
}

/** All that a cluster's portable `addons` key asks for. */
export function portableAddonsOf(spec: PortableAddons, { loadBalancer, ingressNeeds }: PortableContext): Addon[] {
  const { ingress, certManager } = spec;
  const service = { spec: { type: loadBalancer ? "LoadBalancer" : "NodePort" } };
  const solver = ingress?.public ? http01Solver(traefikClass) : undefined;
  return [
    ...(ingress ? [traefikRelease(ingress, service, ingressNeeds)] : []),
    ...(certManager ? certManagerAddons(certManager, { solver }) : []),
    ...ownAddons(spec),
  ];
}

/** What `checkAddons` can't see in the add-ons themselves. */
export function checkPortable(cluster: string, { ingress, certManager }: PortableAddons): Diagnostic[] {
  if (!certManager?.letsEncrypt || certManager.letsEncrypt.solvers || ingress?.public) return [];
  return [
    error("issuer-without-solver", "Let's Encrypt has no way to check this cluster's names", {
      at: ["clusters", cluster, "addons", "certManager", "letsEncrypt"],
      cluster,
      hint: "add `ingress: { type: traefik, public: true }` if the internet reaches it, or give DNS-01 `solvers`",
    }),
  ];
}

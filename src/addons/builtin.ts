import { type Diagnostic, error } from "../diagnostics/diagnostic.ts";
import { type Addon, generatedObjects, ownAddons, pinnedRelease, type Release, type Values } from "./addon.ts";
import type { CertManagerSettings, PortableAddons, TraefikSettings } from "./schema.ts";

export const certManagerName = "cert-manager";
export const issuersName = "letsencrypt";

const directories = {
  "letsencrypt-staging": "https://acme-staging-v02.api.letsencrypt.org/directory",
  "letsencrypt-production": "https://acme-v02.api.letsencrypt.org/directory",
};

export function http01Solver(ingressClassName: string): Values {
  return { http01: { ingress: { ingressClassName } } };
}

/** What the platform adds: how challenges are solved unless the user says, and values for the chart. */
export interface CertManagerContext {
  solver: Values | undefined;
  values?: Values;
  needs?: readonly string[];
}

/** cert-manager, and its Let's Encrypt issuers where they are asked for. */
export function certManagerAddons(settings: CertManagerSettings, platform: CertManagerContext): Addon[] {
  const release = pinnedRelease(
    {
      name: certManagerName,
      at: ["addons", "certManager"],
      repository: "oci://quay.io/jetstack/charts",
      version: "1.21.1",
      needs: platform.needs,
      values: { crds: { enabled: true, keep: true }, ...platform.values },
    },
    settings,
  );
  if (!settings.letsEncrypt) return [release];
  const { email, solvers = platform.solver ? [platform.solver] : [] } = settings.letsEncrypt;
  const issuers = generatedObjects({
    name: issuersName,
    at: ["addons", "certManager", "letsEncrypt"],
    namespace: release.namespace,
    needs: [release.name],
    timeout: release.timeout,
    takeOver: release.takeOver,
    objects: Object.entries(directories).map(([name, server]) => ({
      apiVersion: "cert-manager.io/v1",
      kind: "ClusterIssuer",
      metadata: { name },
      spec: { acme: { email, server, privateKeySecretRef: { name: `${name}-account` }, solvers } },
    })),
  });
  return [release, issuers];
}

/** How the platform exposes Traefik's Service. */
export interface Exposure {
  annotations?: Record<string, string>;
  spec: Values;
}

export const traefikClass = "traefik";

export function traefikRelease(settings: TraefikSettings, service: Exposure, needs: readonly string[] = []): Release {
  return pinnedRelease(
    {
      name: "traefik",
      at: ["addons", "ingress"],
      repository: "https://traefik.github.io/charts",
      version: "41.3.0",
      needs,
      values: {
        service,
        ingressClass: { enabled: true, isDefaultClass: true, name: traefikClass },
        // It copies the Service's address to each Ingress, where external-dns reads it.
        providers: { kubernetesIngress: { publishedService: { enabled: true } } },
      },
    },
    settings,
  );
}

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

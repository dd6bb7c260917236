import { type Addon, generatedObjects, pinnedRelease, type Values } from "../addon.ts";
import type { CertManagerSettings } from "../schema.ts";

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

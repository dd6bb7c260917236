import { generatedObjects, type Manifests, type Values } from "../../../../addons/addon.ts";
import type { GatewaySettings } from "./schema.ts";

export const gatewayName = "gateway";
const certificateName = "gateway-certificate";

export function gatewaySolver({ namespace }: GatewaySettings): Values {
  const parentRefs = [{ kind: "Gateway", name: gatewayName, namespace, sectionName: "http" }];
  return { http01: { gatewayHTTPRoute: { parentRefs } } };
}

/** The Gateway at the reserved address of that name, and its certificate, which waits for the add-ons `issuers`. */
export function gatewayAddons(settings: GatewaySettings, address: string, issuers: string[]): Manifests[] {
  const { namespace, hostnames, timeout, takeOver, ignoreDrift } = settings;
  const shared = { at: ["addons", "ingress"], namespace, timeout, takeOver, ignoreDrift };
  const allowedRoutes = { namespaces: { from: "All" } };
  const tls = { mode: "Terminate", certificateRefs: [{ name: certificateName }] };
  const gateway = {
    apiVersion: "gateway.networking.k8s.io/v1",
    kind: "Gateway",
    metadata: { name: gatewayName },
    spec: {
      gatewayClassName: settings.public ? "gke-l7-global-external-managed" : "gke-l7-rilb",
      addresses: [{ type: "NamedAddress", value: address }],
      listeners: [
        { name: "http", protocol: "HTTP", port: 80, allowedRoutes },
        ...(hostnames.length > 0 ? [{ name: "https", protocol: "HTTPS", port: 443, allowedRoutes, tls }] : []),
      ],
    },
  };
  const certificate = {
    apiVersion: "cert-manager.io/v1",
    kind: "Certificate",
    // GKE programs no listener while the Secret is missing, and HTTP-01 needs one to answer first.
    metadata: { name: certificateName, annotations: { "cert-manager.io/issue-temporary-certificate": "true" } },
    spec: {
      secretName: certificateName,
      dnsNames: hostnames,
      issuerRef: { kind: "ClusterIssuer", name: settings.issuer },
    },
  };
  return [
    generatedObjects({ ...shared, name: gatewayName, objects: [gateway] }),
    ...(hostnames.length > 0
      ? [generatedObjects({ ...shared, name: certificateName, objects: [certificate], needs: issuers })]
      : []),
  ];
}

import { type Addon, ownAddons, type Values } from "../../../../addons/addon.ts";
import {
  certManagerAddons,
  certManagerName,
  http01Solver,
  issuersName,
  traefikClass,
  traefikRelease,
} from "../../../../addons/builtin.ts";
import type { Mark } from "../../../../engine/run.ts";
import { ownerId } from "../../dns/ownership.ts";
import type { Zone } from "../../dns/zones.ts";
import { ingressAddress } from "./address.ts";
import { externalDnsRelease } from "./external-dns.ts";
import { gatewayAddons, gatewayName, gatewaySolver } from "./gateway.ts";
import type { GkeAddons } from "./schema.ts";

/** What a GKE cluster's add-ons take from outside their own settings. */
export interface GkeAddonContext {
  cluster: string;
  project: string;
  mark: Mark;
  zones: ReadonlyMap<string, Zone>;
  /** The reserved address, once it exists. */
  ingressIp?: string;
}

/** The key of the zone in which Let's Encrypt checks the cluster's names, if it does so by DNS. */
export function dns01Zone({ certManager, externalDns, ingress }: GkeAddons): string | undefined {
  const keelyardSolves = certManager?.letsEncrypt && !certManager.letsEncrypt.solvers;
  return certManager?.zone ?? (keelyardSolves && !ingress?.public ? externalDns?.zone : undefined);
}

function solverOf(addons: GkeAddons, zones: GkeAddonContext["zones"]): Values | undefined {
  const { ingress } = addons;
  const zone = zones.get(dns01Zone(addons) ?? "");
  // With the zone's name, cert-manager lists no zones, and so needs no role on the project.
  if (zone) return { dns01: { cloudDNS: { project: zone.project, hostedZoneName: zone.name } } };
  if (ingress?.type === "gateway") return gatewaySolver(ingress);
  // GKE reads the class only from the annotation, which is what `class` sets.
  return ingress?.type === "gke" ? { http01: { ingress: { class: "gce" } } } : http01Solver(traefikClass);
}

function ingressAddons({ ingress, certManager }: GkeAddons, { cluster, ingressIp }: GkeAddonContext): Addon[] {
  if (ingress?.type === "gateway") {
    const issuers = certManager ? [certManager.letsEncrypt ? issuersName : certManagerName] : [];
    return gatewayAddons(ingress, ingressAddress(cluster, ingress).name, issuers);
  }
  if (ingress?.type !== "traefik") return [];
  const annotations = ingress.public ? undefined : { "networking.gke.io/load-balancer-type": "Internal" };
  return [traefikRelease(ingress, { annotations, spec: { type: "LoadBalancer", loadBalancerIP: ingressIp } })];
}

/** All that a GKE cluster's `addons` key asks for. */
export function gkeAddonsOf(addons: GkeAddons, context: GkeAddonContext): Addon[] {
  const { cluster, project, mark, zones } = context;
  const { externalDns, certManager } = addons;
  const gateway = addons.ingress?.type === "gateway" ? gatewayName : undefined;
  const zone = zones.get(externalDns?.zone ?? "");
  const certificates = {
    solver: solverOf(addons, zones),
    needs: gateway ? [gateway] : [],
    values: {
      // The account's name is part of the principal that is granted the zone.
      serviceAccount: { name: certManagerName },
      ...(gateway && { config: { gatewayAPI: { enabled: true } } }),
      // A private zone for the same domain would hide the challenge from cert-manager's own check.
      ...(dns01Zone(addons) && {
        dns01RecursiveNameservers: "8.8.8.8:53,8.8.4.4:53",
        dns01RecursiveNameserversOnly: true,
      }),
    },
  };
  return [
    ...ingressAddons(addons, context),
    ...(externalDns && zone
      ? [externalDnsRelease(externalDns, { zone, project, gateway, ownerId: ownerId(mark, cluster) })]
      : []),
    ...(certManager ? certManagerAddons(certManager, certificates) : []),
    ...ownAddons(addons),
  ];
}

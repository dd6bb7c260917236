import { derivedName } from "../../names.ts";
import type { Ingress } from "./schema.ts";

/** The address that is reserved for a cluster's ingress. */
export interface IngressAddress {
  name: string;
  /** Google's external Application Load Balancers are global, and every other kind here is regional. */
  global: boolean;
}

export function ingressAddress(cluster: string, ingress: Ingress): IngressAddress {
  return {
    name: derivedName([cluster, "ingress", ingress.public ? "public" : "internal"], 63),
    global: ingress.public && ingress.type !== "traefik",
  };
}

/** Traefik's load balancer passes packets through. An internal Application Load Balancer runs proxies in the VPC. */
export function needsProxySubnet(ingress: Ingress | undefined): boolean {
  return ingress !== undefined && !ingress.public && ingress.type !== "traefik";
}

import type { OpenshiftSpec } from "./schema.ts";

/** One VM. `name` leaves out the infra id, as in `master-0`. */
export interface Machine {
  name: string;
  /** Left out for the control plane and bootstrap. */
  pool?: string;
  zone: string;
  /** Left out in the cluster's own VPC. */
  subnet?: string;
  machineType: string;
  diskType: string;
  diskGiB: number;
  kmsKey?: string;
  /** Left out for the installer's. */
  image?: string;
  secureBoot: boolean;
  confidentialCompute?: "SEV" | "SEV-SNP" | "TDX";
  onHostMaintenance: "Migrate" | "Terminate";
  networkTags: string[];
}

/** A VPC that the cluster's own root does not make. */
export interface GivenNetwork {
  name: string;
  project: string;
  controlPlaneSubnet: string;
  /** Where the cluster puts its internal load balancers. */
  computeSubnet: string;
}

/**
 * All that a cluster's resources are built from, with every default filled in. The record keeps it, so it is plain
 * JSON without a secret, and a change to it needs a new version of the notes.
 */
export interface Blueprint {
  name: string;
  project: string;
  region: string;
  baseDomain: string;
  publish: OpenshiftSpec["publish"];
  /** The managed zone of an External cluster's public records. */
  publicZone?: string;
  /** Left out where the cluster has a VPC of its own. */
  network?: GivenNetwork;
  machineNetworks: string[];
  clusterNetworks: OpenshiftSpec["clusterNetworks"];
  serviceNetworks: string[];
  clientNetworks: string[];
  labels: Record<string, string>;
  tags: OpenshiftSpec["tags"];
  firewallRules: boolean;
  ingressRecords: boolean;
  /** Whether Keelyard grants the machines' roles in a Shared VPC's host project. */
  hostGrants: boolean;
  bootstrapSsh: boolean;
  bootstrap: Machine;
  masters: Machine[];
  workers: Machine[];
}

export function domainOf({ name, baseDomain }: Pick<Blueprint, "name" | "baseDomain">): string {
  return `${name}.${baseDomain}`;
}

export function apiUrlOf(blueprint: Blueprint): string {
  return `https://api.${domainOf(blueprint)}:6443`;
}

export function consoleUrlOf(blueprint: Blueprint): string {
  return `https://console-openshift-console.apps.${domainOf(blueprint)}`;
}

export function networkProjectOf({ network, project }: Blueprint): string {
  return network?.project ?? project;
}

export function isOnSharedVpc(blueprint: Blueprint): boolean {
  return networkProjectOf(blueprint) !== blueprint.project;
}

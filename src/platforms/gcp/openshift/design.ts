import { gibibyte } from "../../../spec/fields.ts";
import { type Fleet, sectionsOf } from "../../../spec/fleet.ts";
import { dnsSections } from "../dns/schema.ts";
import { zonesOf } from "../network/locations.ts";
import { gcpSections } from "../schema.ts";
import type { Blueprint, Machine } from "./blueprint.ts";
import {
  declaredSubnet,
  type Group,
  groupsOf,
  type OpenshiftCluster,
  ownMachineNetworks,
  regionOfCluster,
} from "./groups.ts";
import { defaultDiskType } from "./machine-types.ts";

function machineOf({ pool, spec, subnet }: Group, index: number, region: string, image: string | undefined): Machine {
  const zones = spec.zones ?? zonesOf(region).slice(0, 3);
  return {
    name: `${pool ?? "master"}-${index}`,
    pool,
    zone: zones[index % zones.length] ?? "",
    subnet,
    machineType: spec.machineType,
    diskType: spec.rootVolume.type ?? defaultDiskType(spec.machineType),
    diskGiB: spec.rootVolume.size / gibibyte,
    kmsKey: spec.rootVolume.kmsKey,
    image: spec.image ?? image,
    secureBoot: spec.secureBoot,
    confidentialCompute: spec.confidentialCompute,
    onHostMaintenance: spec.onHostMaintenance ?? (spec.confidentialCompute ? "Terminate" : "Migrate"),
    networkTags: spec.networkTags,
  };
}

/** Fills in every default of a cluster that has passed its checks. `rangeOf` gives a declared subnet's primary range. */
export function blueprintOf(
  fleet: Fleet,
  cluster: OpenshiftCluster,
  rangeOf: (subnet: string) => string | undefined,
): Blueprint {
  const { name, spec } = cluster;
  const project = sectionsOf(fleet, gcpSections).gcp?.project ?? "";
  const region = regionOfCluster(fleet, cluster);
  const zone = spec.dnsZone === undefined ? undefined : sectionsOf(fleet, dnsSections).dnsZones?.[spec.dnsZone];
  const [control, ...pools] = groupsOf(cluster);
  const machinesOf = (group: Group): Machine[] =>
    Array.from({ length: group.spec.count }, (_, index) => machineOf(group, index, region, spec.image));
  const home = declaredSubnet(fleet, control.subnet);
  const may = (what: "iam" | "firewalls"): boolean => !home?.network.existing || home.network.manage.includes(what);
  const subnets = [...new Set([control, ...pools].flatMap(({ subnet }) => subnet ?? []))];
  const first = machineOf(control, 0, region, spec.image);
  const blueprint: Blueprint = {
    name,
    project,
    region,
    baseDomain: spec.baseDomain ?? zone?.domain ?? "",
    publish: spec.publish,
    publicZone: spec.publish === "External" ? (zone?.name ?? spec.dnsZone) : undefined,
    network: home && {
      name: home.networkName,
      project: home.network.project ?? project,
      controlPlaneSubnet: control.subnet ?? "",
      computeSubnet: pools[0]?.subnet ?? control.subnet ?? "",
    },
    machineNetworks: home
      ? (spec.machineNetworks ?? subnets.flatMap((subnet) => rangeOf(subnet) ?? []))
      : ownMachineNetworks(spec),
    clusterNetworks: spec.clusterNetworks,
    serviceNetworks: spec.serviceNetworks,
    clientNetworks: spec.clientNetworks,
    labels: spec.labels,
    tags: spec.tags,
    firewallRules: spec.firewallRules ?? may("firewalls"),
    ingressRecords: spec.ingressRecords,
    hostGrants: may("iam"),
    bootstrapSsh: spec.bootstrap.ssh,
    bootstrap: { ...first, name: "bootstrap", machineType: spec.bootstrap.machineType ?? first.machineType },
    masters: machinesOf(control),
    workers: pools.flatMap(machinesOf),
  };
  // As the record gives it back, so that the two compare equal.
  return JSON.parse(JSON.stringify(blueprint));
}

import type { Choices } from "../../addresses/choices.ts";
import { contains, formatAddress, formatCidr, lastOf, readAddress } from "../../addresses/cidr.ts";
import type { RangeReport } from "../../addresses/report.ts";
import { type Diagnostic, error, warning } from "../../diagnostics/diagnostic.ts";
import { clustersOf, type Fleet, sectionsOf } from "../../spec/fleet.ts";
import type { Layout } from "../platform.ts";
import { AddressBook, isInSegment } from "./address-book.ts";
import { ownChoices, type ProxmoxChoices, withoutEmptyKinds } from "./choices.ts";
import { type Group, groupsOf, type ProxmoxCluster } from "./groups.ts";
import { proxmoxCluster, proxmoxSections } from "./schema.ts";
import { type Subnet, subnetOf } from "./subnet.ts";

/** What the groups that share a range ask of it. */
interface Demand {
  group: Group;
  subnet: Subnet;
  clusters: Set<string>;
  machines: number;
  virtualIps: number;
  lacking: number;
}

/** Each new VM goes where its group has the fewest, and then where the least memory is placed. */
function placeMachines(groups: Group[], { proxmoxMachines: chosen }: ProxmoxChoices): void {
  const load = new Map<string, number>();
  const isPlaced = ({ settings }: Group, name: string): boolean => settings.hosts.includes(chosen[name]?.host ?? "");
  const addLoad = ({ settings }: Group, host = ""): unknown => load.set(host, (load.get(host) ?? 0) + settings.memory);
  for (const group of groups) {
    for (const name of group.machines) if (isPlaced(group, name)) addLoad(group, chosen[name]?.host);
  }
  for (const group of groups) {
    const groupCounts = new Map(group.settings.hosts.map((host) => [host, 0]));
    const count = (host = ""): unknown => groupCounts.set(host, (groupCounts.get(host) ?? 0) + 1);
    for (const name of group.machines) count(chosen[name]?.host);
    for (const name of group.machines.filter((machine) => !isPlaced(group, machine))) {
      const [host] = group.settings.hosts.toSorted(
        (one, other) =>
          (groupCounts.get(one) ?? 0) - (groupCounts.get(other) ?? 0) || (load.get(one) ?? 0) - (load.get(other) ?? 0),
      );
      if (!host) continue;
      chosen[name] = { ...chosen[name], cluster: group.cluster, host };
      count(host);
      addLoad(group, host);
    }
  }
}

function checkKept(book: AddressBook, { group, subnet }: Demand, owner: string, text: string): Diagnostic[] {
  const address = readAddress(text).value ?? 0;
  const at = group.locate("addresses", "range");
  const way = "a node keeps its address for life; if it was never applied, delete its entry from the lock file";
  if (!contains(subnet.segment, address)) {
    const message = `${owner} has ${text}, which is not in ${formatCidr(subnet.segment)}`;
    return [error("proxmox-address-fixed", message, { at, hint: `put the range and the gateway back: ${way}` })];
  }
  const own = [`the virtual IP of ${group.cluster}`, `the API endpoint of ${group.cluster}`];
  // A lone control plane may be named as its own endpoint, and a reserved virtual IP may be written out later.
  const clash = book
    .reservationsAt(address)
    .find(({ label }) => label !== own[1] && !(label === own[0] && label === owner));
  if (clash) {
    const message = `${owner} has ${text}, which is also given to ${clash.label}`;
    return [error("proxmox-address-fixed", message, { at, hint: `move ${clash.label} elsewhere: ${way}` })];
  }
  if (subnet.range.first <= address && address <= subnet.range.last) return [];
  const hint = "keep that address free of other uses, or widen the range again";
  return [warning("proxmox-address-outside", `${owner} keeps ${text}, which is outside the range now`, { at, hint })];
}

function giveAddresses(book: AddressBook, demand: Demand, group: Group, chosen: ProxmoxChoices): Diagnostic[] {
  return group.machines.flatMap((name) => {
    const choice = chosen.proxmoxMachines[name];
    demand.machines++;
    if (choice?.address) return checkKept(book, { ...demand, group }, name, choice.address);
    const address = book.take(demand.subnet, "lowest");
    if (address === undefined) demand.lacking++;
    else if (choice) choice.address = formatAddress(address);
    return [];
  });
}

/** Without a shared address from the start, a cluster could never have more than one control plane. */
function reserveVirtualIp(
  book: AddressBook,
  demand: Demand,
  cluster: ProxmoxCluster,
  chosen: ProxmoxChoices,
): Diagnostic[] {
  const { virtualIp, endpoint } = cluster.spec.controlPlane;
  const kept = chosen.proxmoxClusters[cluster.name]?.virtualIp;
  if (kept && kept !== virtualIp) demand.virtualIps++;
  if (kept) return checkKept(book, demand, `the virtual IP of ${cluster.name}`, kept);
  if (virtualIp || endpoint) return [];
  demand.virtualIps++;
  const address = book.take(demand.subnet, "highest");
  if (address === undefined) demand.lacking++;
  else chosen.proxmoxClusters[cluster.name] = { virtualIp: formatAddress(address) };
  return [];
}

function tooSmall(book: AddressBook, { group, subnet, machines, virtualIps, lacking }: Demand): Diagnostic {
  const capacity = book.capacityOf(subnet);
  const needed = machines + virtualIps;
  const held = capacity - (needed - lacking);
  let { last } = subnet.range;
  const fits = (): boolean => book.capacityOf({ ...subnet, range: { ...subnet.range, last } }) >= capacity + lacking;
  while (!fits() && last < lastOf(subnet.segment)) last++;
  return error(
    "proxmox-range-too-small",
    `${group.settings.addresses.range} has room for ${capacity} addresses, and ${needed + Math.max(held, 0)} are needed`,
    {
      at: group.locate("addresses", "range"),
      notes: [
        `${machines} for VMs${virtualIps ? `, and ${virtualIps} for the control plane's virtual IP` : ""}`,
        ...(held > 0
          ? [`${held} still belong to other VMs, or to ones that have left the file and are not deleted yet`]
          : []),
      ],
      hint: fits()
        ? `use ${formatAddress(subnet.range.first)}-${formatAddress(last)} or more`
        : `begin the range lower, or use a larger segment than ${formatCidr(subnet.segment)}`,
    },
  );
}

function reportOf(book: AddressBook, { group, subnet, clusters, machines, virtualIps }: Demand): RangeReport {
  const { bridge, vlan } = group.settings.nic;
  return {
    network: vlan ? `${bridge}.${vlan}` : bridge,
    subnet: `${formatAddress(subnet.range.first)}-${formatAddress(subnet.range.last)}`,
    role: "nodes",
    cidr: formatCidr(subnet.segment),
    origin: "written",
    clusters: [...clusters],
    capacity: Math.max(0, book.capacityOf(subnet) - virtualIps),
    needed: machines,
    peak: machines,
  };
}

/** Gives each VM a host and an address, and each cluster a virtual IP. What was chosen before stays. */
export function layOut(fleet: Fleet, earlier: Choices): Layout {
  const clusters = clustersOf(fleet, proxmoxCluster);
  const chosen = ownChoices(earlier);
  const book = new AddressBook(clusters, sectionsOf(fleet, proxmoxSections).proxmox?.endpoint, [
    ...Object.values(chosen.proxmoxMachines).flatMap(({ address }) => address ?? []),
    ...Object.values(chosen.proxmoxClusters).map(({ virtualIp }) => virtualIp),
  ]);
  placeMachines(clusters.flatMap(groupsOf), chosen);
  const demands = new Map<string, Demand>();
  const diagnostics: Diagnostic[] = [];
  for (const cluster of clusters) {
    for (const group of groupsOf(cluster)) {
      const subnet = subnetOf(group.settings);
      if (!subnet || !isInSegment(subnet)) continue;
      const key = JSON.stringify(subnet);
      const demand = demands.get(key) ?? { group, subnet, clusters: new Set(), machines: 0, virtualIps: 0, lacking: 0 };
      demands.set(key, demand);
      demand.clusters.add(cluster.name);
      diagnostics.push(...giveAddresses(book, demand, group, chosen));
      if (group.role === "controlPlane") diagnostics.push(...reserveVirtualIp(book, demand, cluster, chosen));
    }
  }
  const all = [...demands.values()];
  return {
    choices: withoutEmptyKinds(chosen),
    ranges: all.map((demand) => reportOf(book, demand)),
    diagnostics: [...diagnostics, ...all.filter(({ lacking }) => lacking > 0).map((demand) => tooSmall(book, demand))],
  };
}

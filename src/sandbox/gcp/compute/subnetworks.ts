import type { Scene } from "../../frame/emulator.ts";
import { blockOf, contains, parseBlock, toAddress } from "../ipv4.ts";
import { lastPart } from "../requests.ts";
import { type Collection, computeResources, type ParsedPath } from "./collection.ts";
import { collectionIn, parsePath, pathOf } from "./links.ts";
import { leasesOn, type Subnet } from "./occupancy.ts";
import { inUse, invalidField } from "./store.ts";
import { checkRanges, subnetsOf } from "./subnet-ranges.ts";

function checkNetwork(scene: Scene, subnet: Subnet, where: ParsedPath): void {
  const network = pathOf(String(subnet.network));
  if (collectionIn(network) !== "networks" || parsePath(network).project !== where.project) {
    throw invalidField("network", subnet.network, "Must be a network of the same project.");
  }
  const namesake = `projects/${where.project}/global/networks/${subnet.name}`;
  if (lastPart(network) !== subnet.name && computeResources(scene.world).has(namesake)) {
    throw invalidField("name", subnet.name, "A subnetwork can bear a network's name only if it is in that network.");
  }
}

function checkProxy(scene: Scene, subnet: Subnet): void {
  const { purpose, role } = subnet;
  if (!role) throw invalidField("role", role, `Subnetwork role must be specified when purpose set to ${purpose}.`);
  if (blockOf(subnet.ipCidrRange).prefix > 26) {
    throw invalidField("ipCidrRange", subnet.ipCidrRange, "A proxy-only subnetwork must be /26 or larger.");
  }
  const barred =
    ["logConfig", "privateIpGoogleAccess"].find((field) => subnet[field]) ??
    (subnet.secondaryIpRanges?.length && "secondaryIpRanges");
  if (barred)
    throw invalidField(barred, JSON.stringify(subnet[barred]), `It cannot be set when purpose is ${purpose}.`);
  const rival = subnetsOf(scene, subnet.network).find(
    (other) =>
      other.name !== subnet.name &&
      other.region === subnet.region &&
      other.purpose === purpose &&
      other.role === "ACTIVE",
  );
  if (role === "ACTIVE" && rival) {
    throw invalidField(
      "role",
      role,
      `There is already an active subnetwork '${rival.name}' of this purpose in the network and region.`,
    );
  }
  subnet.state = "READY";
}

function checkChange(scene: Scene, subnet: Subnet, where: ParsedPath, before: Subnet): void {
  if (subnet.network !== before.network) throw invalidField("network", subnet.network, "It cannot be changed.");
  if (!contains(blockOf(subnet.ipCidrRange), blockOf(before.ipCidrRange))) {
    throw invalidField("ipCidrRange", subnet.ipCidrRange, "The new range must be a superset of the original IP range.");
  }
  for (const { rangeName, ipCidrRange } of before.secondaryIpRanges ?? []) {
    const now = subnet.secondaryIpRanges?.find((range) => range.rangeName === rangeName);
    if (now && now.ipCidrRange !== ipCidrRange) {
      throw invalidField(
        "secondaryIpRanges",
        now.ipCidrRange,
        `Existing secondary range cannot be modified: ${rangeName}.`,
      );
    }
    const [lease] = now ? [] : leasesOn(scene, where.path, rangeName);
    if (lease) throw inUse(where.path, lease.holder);
  }
}

export const subnetworks: Collection<Subnet> = {
  name: "subnetworks",
  kind: "compute#subnetwork",
  scopes: ["regions"],
  fields: `allowSubnetCidrRoutesOverlap enableFlowLogs externalIpv6Prefix fingerprint internalIpv6Prefix ipCidrRange
    ipCollection ipv6AccessType logConfig network privateIpGoogleAccess privateIpv6GoogleAccess purpose
    reservedInternalRange resolveSubnetMask role secondaryIpRanges stackType`,
  defaults: {
    purpose: "PRIVATE",
    privateIpGoogleAccess: false,
    privateIpv6GoogleAccess: "DISABLE_GOOGLE_ACCESS",
    stackType: "IPV4_ONLY",
  },
  prepare(scene, subnet, where, before): void {
    checkNetwork(scene, subnet, where);
    checkRanges(scene, subnet);
    if (subnet.purpose?.endsWith("MANAGED_PROXY")) checkProxy(scene, subnet);
    if (before) checkChange(scene, subnet, where, before);
    subnet.gatewayAddress = toAddress(blockOf(subnet.ipCidrRange).first + 1);
  },
  release(scene, _, where): void {
    const [lease] = leasesOn(scene, where.path);
    if (lease) throw inUse(where.path, lease.holder);
  },
  actions: {
    expandIpCidrRange(_, subnet, { ipCidrRange }): void {
      if (subnet.purpose?.endsWith("MANAGED_PROXY") || !parseBlock(ipCidrRange)) {
        throw invalidField("ipCidrRange", ipCidrRange, "Must be a CIDR range, and the subnetwork not proxy-only.");
      }
      subnet.ipCidrRange = String(ipCidrRange);
    },
    setPrivateIpGoogleAccess(_, subnet, body): void {
      subnet.privateIpGoogleAccess = body.privateIpGoogleAccess === true;
    },
  },
};

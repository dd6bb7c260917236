import { defineTable, type Scene } from "../../frame/emulator.ts";
import { badRequest, type Fields, isFields } from "../api.ts";
import { blockOf, holds, toAddress } from "../ipv4.ts";
import { type ComputeResource, invalidField, readResource, usersOf } from "./store.ts";

export interface SecondaryRange {
  rangeName: string;
  ipCidrRange: string;
}

export interface Subnet extends ComputeResource {
  network: string;
  ipCidrRange: string;
  secondaryIpRanges?: SecondaryRange[];
  purpose?: string;
  role?: string;
}

/** What a cluster or a pool holds of one range. Nodes have no addresses of their own here, only a count. */
interface Lease {
  holder: string;
  /** A secondary range's name, or "" for the primary range. */
  range: string;
  count: number;
  address?: string;
}

/** By `SUBNET|RANGE|HOLDER`. */
const leases = defineTable<Lease>("gcp/leases");

export function leasesOn(scene: Scene, subnet: string, range?: string): Lease[] {
  return leases(scene).list(range === undefined ? `${subnet}|` : `${subnet}|${range}|`);
}

export function setLease(scene: Scene, subnet: string, lease: Lease): void {
  leases(scene).set(`${subnet}|${lease.range}|${lease.holder}`, lease);
}

export function endLeases(scene: Scene, holder: string, prefix = ""): void {
  for (const key of leases(scene).keys(prefix)) if (key.endsWith(`|${holder}`)) leases(scene).delete(key);
}

/** The primary addresses that reserved addresses, load balancers and machines hold. */
function namedAddresses(scene: Scene, path: string, subnet: Subnet): Set<string> {
  const ofNics = (user: Fields): unknown[] =>
    [user.networkInterfaces].flat().map((nic) => isFields(nic) && nic.networkIP);
  const found = usersOf(scene, path).flatMap((user) => [user.address, user.IPAddress, ...ofNics(user)]);
  return new Set(found.map(String).filter((address) => holds(blockOf(subnet.ipCidrRange), address)));
}

/** How many addresses of a range are left for `holder`, counting those that it has. */
export function roomFor(scene: Scene, path: string, range: string, holder?: string): number {
  const subnet = readResource<Subnet>(scene, path);
  const others = leasesOn(scene, path, range).filter((lease) => lease.holder !== holder);
  const leased = others.reduce((sum, lease) => sum + lease.count, 0);
  // A primary range loses its first two and its last two addresses.
  if (range === "") return blockOf(subnet.ipCidrRange).size - 4 - namedAddresses(scene, path, subnet).size - leased;
  const secondary = subnet.secondaryIpRanges?.find(({ rangeName }) => rangeName === range);
  return secondary ? blockOf(secondary.ipCidrRange).size - leased : 0;
}

export const exhausted = (path: string, range = ""): string =>
  `IP space of '${path}${range && `-${range}`}' is exhausted.`;

/** A free primary address. It is taken once a stored resource of the subnet, or a lease, holds it. */
export function takeAddress(scene: Scene, path: string, wanted?: string): string {
  const subnet = readResource<Subnet>(scene, path);
  const { first, size } = blockOf(subnet.ipCidrRange);
  const taken = namedAddresses(scene, path, subnet);
  for (const { address } of leasesOn(scene, path, "")) if (address) taken.add(address);
  if (wanted && !holds({ first: first + 2, size: size - 4, prefix: 0 }, wanted)) {
    throw invalidField("address", wanted, "Requested internal IP address is outside the subnetwork CIDR range.");
  }
  if (wanted && taken.has(wanted)) {
    throw badRequest(`IP '${wanted}' is already being used by another resource.`, "ipInUseByAnotherResource");
  }
  if (roomFor(scene, path, "") < 1) throw badRequest(exhausted(path), "ipSpaceExhausted");
  let next = first + 2;
  while (taken.has(toAddress(next))) next++;
  return wanted || toAddress(next);
}

import type { Scene } from "../../frame/emulator.ts";
import { type Block, blockOf, contains, overlap, parseBlock } from "../ipv4.ts";
import { collectionIn, parsePath, pathOf } from "./links.ts";
import type { Subnet } from "./occupancy.ts";
import { checkName, invalidField, usersOf } from "./store.ts";

const prohibited =
  "0.0.0.0/8 127.0.0.0/8 169.254.0.0/16 224.0.0.0/4 255.255.255.255/32 199.36.153.4/30 199.36.153.8/30".split(" ");

/** A range lies within one of these, or outside them all. */
const classes = `10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 192.0.0.0/24 192.0.2.0/24 198.51.100.0/24
  203.0.113.0/24 192.88.99.0/24 198.18.0.0/15 240.0.0.0/4`.split(/\s+/);

export function subnetsOf(scene: Scene, network: string): Subnet[] {
  return usersOf(scene, pathOf(network)).filter(({ selfLink }) => collectionIn(selfLink) === "subnetworks") as Subnet[];
}

export function rangesOf(subnet: Subnet): string[] {
  return [subnet.ipCidrRange, ...(subnet.secondaryIpRanges ?? []).map(({ ipCidrRange }) => ipCidrRange)];
}

function checkRange(field: string, cidr: string): Block {
  const block = parseBlock(cidr);
  if (!block) throw invalidField(field, cidr, "Must be a CIDR address range with no host bits set.");
  if (block.prefix > 29 || block.prefix < 4) throw invalidField(field, cidr, "The prefix length must be from 4 to 29.");
  const barred =
    prohibited.find((each) => overlap(blockOf(each), block)) ??
    classes.find((each) => overlap(blockOf(each), block) && !contains(blockOf(each), block));
  if (barred)
    throw invalidField(field, cidr, `Invalid IPCidrRange: ${cidr} overlaps with the reserved range ${barred}.`);
  return block;
}

/** No two ranges of a network overlap, primary or secondary, in any region. */
export function checkRanges(scene: Scene, subnet: Subnet): void {
  const secondary = subnet.secondaryIpRanges ?? [];
  if (secondary.length > 170) throw invalidField("secondaryIpRanges", secondary.length, "At most 170 are allowed.");
  for (const [index, { rangeName }] of secondary.entries()) {
    const field = `secondaryIpRanges[${index}].rangeName`;
    checkName(rangeName, field);
    if (secondary.findIndex((each) => each.rangeName === rangeName) < index) {
      throw invalidField(field, rangeName, "Secondary range names must be unique in a subnetwork.");
    }
  }
  const others = subnetsOf(scene, subnet.network).filter(({ selfLink }) => selfLink !== subnet.selfLink);
  const own = rangesOf(subnet);
  for (const [index, cidr] of own.entries()) {
    const field = index === 0 ? "ipCidrRange" : `secondaryIpRanges[${index - 1}].ipCidrRange`;
    const block = checkRange(field, cidr);
    const clashes = (ranges: string[]): boolean => ranges.some((each) => overlap(blockOf(each), block));
    const other = clashes(own.slice(0, index)) ? subnet : others.find((each) => clashes(rangesOf(each)));
    if (!other) continue;
    const where = `subnetwork '${other.name}' in region '${parsePath(pathOf(other.selfLink)).region}'`;
    throw invalidField(field, cidr, `Invalid IPCidrRange: ${cidr} conflicts with existing ${where}.`);
  }
}

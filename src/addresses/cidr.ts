import { z } from "zod";

/** A block of IPv4 addresses. An address is a number from 0 to 2³² − 1, and `first` has no host bits. */
export interface Cidr {
  readonly first: number;
  readonly prefix: number;
}

/** `problem` continues a sentence about the field, as in "nodes must be …". */
export type Reading<Value> = { value: Value; problem?: undefined } | { value?: undefined; problem: string };

export function sizeOfPrefix(prefix: number): number {
  return 2 ** (32 - prefix);
}

/** The prefix of the smallest block that holds so many addresses. */
export function prefixFor(addresses: number): number {
  let prefix = 32;
  while (prefix > 0 && sizeOfPrefix(prefix) < addresses) prefix--;
  return prefix;
}

export function sizeOf(range: Cidr): number {
  return sizeOfPrefix(range.prefix);
}

export function lastOf(range: Cidr): number {
  return range.first + sizeOf(range) - 1;
}

/** The block of that size in which an address lies. */
export function blockAround(address: number, prefix: number): Cidr {
  return { first: address - (address % sizeOfPrefix(prefix)), prefix };
}

export function overlaps(one: Cidr, other: Cidr): boolean {
  return one.first <= lastOf(other) && other.first <= lastOf(one);
}

/** Whether a range, or one address, lies wholly in `outer`. */
export function contains(outer: Cidr, inner: Cidr | number): boolean {
  const range = typeof inner === "number" ? { first: inner, prefix: 32 } : inner;
  return outer.first <= range.first && lastOf(range) <= lastOf(outer);
}

export function halvesOf(range: Cidr): [Cidr, Cidr] {
  const prefix = range.prefix + 1;
  return [
    { first: range.first, prefix },
    { first: range.first + sizeOfPrefix(prefix), prefix },
  ];
}

/** By address, and a block before the blocks in it. */
export function compareCidrs(one: Cidr, other: Cidr): number {
  return one.first - other.first || one.prefix - other.prefix;
}

export function formatAddress(address: number): string {
  return `${address >>> 24}.${(address >>> 16) & 255}.${(address >>> 8) & 255}.${address & 255}`;
}

export function formatCidr(range: Cidr): string {
  return `${formatAddress(range.first)}/${range.prefix}`;
}

export function readAddress(text: string): Reading<number> {
  const written = text.trim();
  if (/^[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*$/i.test(written)) return { problem: "must be IPv4: IPv6 is not supported" };
  if (!/^\d+(\.\d+){3}$/.test(written)) return { problem: "must be an IPv4 address, such as 10.0.0.1" };
  const parts = written.split(".");
  const large = parts.find((part) => Number(part) > 255);
  if (large) return { problem: `must have four parts from 0 to 255, and ${written} has ${large}` };
  const value = parts.reduce((sum, part) => sum * 256 + Number(part), 0);
  if (formatAddress(value) !== written) {
    return { problem: `must have no leading zeros, which some programs read as octal: write ${formatAddress(value)}` };
  }
  return { value };
}

export function readCidr(text: string): Reading<Cidr> {
  const [head = "", tail, ...rest] = text.split("/").map((part) => part.trim());
  const address = readAddress(head);
  if (rest.length > 0 || address.problem?.startsWith("must be an IPv4")) {
    return { problem: "must be an IPv4 range in CIDR form, such as 10.0.0.0/24" };
  }
  if (address.problem !== undefined) return { problem: address.problem };
  if (!tail) return { problem: `must end in a prefix length, such as ${head}/${address.value % 256 ? 32 : 24}` };
  const mask = readAddress(tail).value;
  if (mask !== undefined && mask === 2 ** 32 - sizeOfPrefix(prefixFor(2 ** 32 - mask))) {
    return { problem: `must end in a prefix length, not a netmask: write ${head}/${prefixFor(2 ** 32 - mask)}` };
  }
  if (!/^\d{1,2}$/.test(tail) || Number(tail) > 32) return { problem: "must end in a prefix length from /0 to /32" };
  const value = blockAround(address.value, Number(tail));
  if (value.first !== address.value) {
    return { problem: `must have no host bits set: ${head}/${tail} lies in ${formatCidr(value)}, so write that` };
  }
  return { value };
}

/** For text that is known to be a range: a constant, a validated field or an API's reply. */
export function parseCidr(text: string): Cidr {
  return known(text, readCidr(text));
}

/** For text that is known to be an address. */
export function parseAddress(text: string): number {
  return known(text, readAddress(text));
}

function known<Value>(text: string, reading: Reading<Value>): Value {
  if (reading.problem !== undefined) throw new RangeError(`${JSON.stringify(text)} ${reading.problem}`);
  return reading.value;
}

function fieldOf<Value>(read: (text: string) => Reading<Value>, format: (value: Value) => string): z.ZodString {
  return z
    .string()
    .overwrite((text) => {
      const { value } = read(text);
      return value === undefined ? text : format(value);
    })
    .superRefine((text, context) => {
      const { problem } = read(text);
      if (problem) context.addIssue({ code: "custom", message: problem });
    });
}

/** A range in a fleet file. It stays text, in the form that `formatCidr` gives. */
export const cidrField = fieldOf(readCidr, formatCidr);

/** An address in a fleet file. */
export const addressField = fieldOf(readAddress, formatAddress);

import { z } from "zod";
import { lastOf, type Reading, readAddress, readCidr } from "../addresses/cidr.ts";

/** A run of addresses that need not be a block. */
export interface Span {
  first: number;
  last: number;
}

/** Reads an address, FIRST-LAST or a CIDR. */
export function readSpan(text: string): Reading<Span> {
  if (text.includes("/")) {
    const { value, problem } = readCidr(text);
    return value ? { value: { first: value.first, last: lastOf(value) } } : { problem };
  }
  const ends = text.split("-").map((end) => readAddress(end).value);
  const first = ends[0];
  const last = ends.at(-1);
  if (first === undefined || last === undefined || ends.length > 2) {
    return { problem: "must be two IPv4 addresses, as in 192.0.2.200-192.0.2.219, or a CIDR" };
  }
  return first <= last ? { value: { first, last } } : { problem: "must have the lower address first" };
}

export const spanField = z.string().superRefine((text, context) => {
  const { problem } = readSpan(text);
  if (problem) context.addIssue({ code: "custom", message: problem });
});

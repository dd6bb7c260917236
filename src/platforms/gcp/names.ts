import { digestOf } from "../../base/digest.ts";

/**
 * Joins parts into a name that Google accepts. One that is too long, or had to be altered, ends in a hash of the whole,
 * so that it stays unique. Changing this function replaces resources.
 */
export function derivedName(parts: readonly string[], most: number): string {
  const whole = parts.join("-");
  const valid = whole
    .toLowerCase()
    .replace(/[^a-z0-9]+/g, "-")
    .replace(/^(?![a-z])/, "k");
  if (valid === whole && whole.length <= most) return whole;
  const hash = digestOf(whole).slice(0, 6);
  return `${valid.slice(0, most - 7).replace(/-+$/, "")}-${hash}`;
}

/** The region of a zone, or the region itself. */
export function regionOf(location: string): string {
  return location.replace(/(?<=\d)-[a-z][a-z0-9]*$/, "");
}

/** The name at the end of a resource's path or link. */
export function lastPart(link: string): string {
  return link.slice(link.lastIndexOf("/") + 1);
}

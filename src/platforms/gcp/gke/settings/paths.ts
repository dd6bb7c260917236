import { type Arguments, isObject } from "../../../../tofu/arguments.ts";

/** The provider's docs and its JSON write a single block both bare and as a list of one. */
function blockOf(value: unknown): Arguments | undefined {
  const block: unknown = Array.isArray(value) && value.length === 1 ? value[0] : value;
  return isObject(block) ? block : undefined;
}

/** The value at a dotted path. A null counts as no value. */
export function valueAt(from: unknown, path: string): unknown {
  if (from === undefined) return undefined;
  return path.split(".").reduce<unknown>((value, step) => blockOf(value)?.[step], from) ?? undefined;
}

/** The blocks that hold one value at a dotted path. */
export function nested(path: string, value: unknown): Arguments {
  return path.split(".").reduceRight((inner, step) => ({ [step]: inner }), value) as Arguments;
}

/** Google's APIs and the provider each have several ways to say that nothing is set. */
export function isEmpty(value: unknown): boolean {
  if (typeof value === "string") return value === "" || value.endsWith("UNSPECIFIED");
  return !value || (typeof value === "object" && Object.values(value).every(isEmpty));
}

/** Whether a live value is the expected one. Lists have no order. */
export function matches(actual: unknown, expected: unknown): boolean {
  if (isEmpty(actual) || isEmpty(expected)) return isEmpty(actual) && isEmpty(expected);
  // The API gives large integers as text, and some names in upper case.
  const textOf = (value: unknown): string => [value].flat().toSorted().join().toLowerCase();
  return textOf(actual) === textOf(expected);
}

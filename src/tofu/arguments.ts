import { isMap } from "../base/json.ts";
import { Expression, escapeTemplate, knownValue } from "./expression.ts";
import { addressesIn, addressOf, type Resource } from "./resource.ts";

export type Arguments = Record<string, unknown>;

export function isObject(value: unknown): value is Arguments {
  return isMap(value) && !(value instanceof Expression);
}

export function merge(base: Arguments, overrides: Arguments): Arguments {
  const merged = Object.entries(overrides).map(([key, value]): [string, unknown] => {
    const ours = base[key];
    // The provider's docs and its JSON write a single block both bare and as a list of one.
    const theirs = isObject(ours) && Array.isArray(value) && value.length === 1 ? value[0] : value;
    return [key, isObject(ours) && isObject(theirs) ? merge(ours, theirs) : (theirs ?? undefined)];
  });
  return { ...base, ...Object.fromEntries(merged) };
}

/** The body with the user's overrides: maps merge, lists and scalars replace. */
export function argumentsOf({ body, overrides }: Resource): Arguments {
  return merge(body as Arguments, overrides ?? {});
}

/** Arguments in OpenTofu's JSON syntax, where every key and string is a template. */
export function toJson(value: unknown, write: (expression: Expression) => string): unknown {
  if (value instanceof Expression) return write(value);
  if (typeof value === "string") return escapeTemplate(value);
  if (Array.isArray(value)) return value.map((item) => toJson(item, write));
  if (!isObject(value)) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== undefined);
  return Object.fromEntries(entries.map(([key, item]) => [escapeTemplate(key), toJson(item, write)]));
}

/** The top-level strings that are known before an apply: enough to find the resource. */
export function knownArguments(resource: Resource): Record<string, string> {
  return Object.fromEntries(
    Object.entries(argumentsOf(resource)).flatMap(([key, value]) => {
      const known = knownValue(value);
      return known === undefined ? [] : [[key, known]];
    }),
  );
}

/** The addresses that a resource refers to or waits for. */
export function dependenciesOf(resource: Resource): string[] {
  const found = new Set(resource.dependsOn?.map(addressOf));
  toJson([resource.body, resource.replaceWith], ({ source }) => {
    const code = source.replace(/"(\\.|[^"\\])*"/g, "");
    for (const address of addressesIn(code)) found.add(address);
    return source;
  });
  return [...found];
}

import type { z } from "zod";
import { isMap } from "../../src/base/json.ts";
import { duration, size } from "../../src/spec/fields.ts";
import { exactSchemaOf, type JsonSchema } from "../../src/spec/json-schema.ts";
import { code, prose } from "./markdown.ts";

export interface Key {
  /** What it adds to its parent's path, such as `.name`, `.NAME.name` or `[].name`. */
  step: string;
  /** What it takes, its default and its meaning. */
  cells: string[];
  children: Key[];
}

const words = new Map([
  ["string", "text"],
  ["integer", "whole number"],
  ["number", "number"],
  ["boolean", "switch"],
  ["array", "list"],
  [exactSchemaOf(size).pattern, "size"],
  [exactSchemaOf(duration).pattern, "duration"],
]);

function branchesOf(schema: JsonSchema): JsonSchema[] {
  return (schema.anyOf ?? schema.oneOf)?.flatMap(branchesOf) ?? [schema];
}

function isSecret(schema: JsonSchema): boolean {
  return branchesOf(schema).some(({ properties }) => properties?.fromEnv !== undefined);
}

/** The schemas of a list's items and of a map's values, each with the step that leads there. */
function membersOf({ items, additionalProperties }: JsonSchema): [step: string, member: JsonSchema][] {
  const members = Object.entries({ "[]": items, ".NAME": additionalProperties });
  return members.filter((member): member is [string, JsonSchema] => isMap(member[1]));
}

function kindsOf(schema: JsonSchema): string[] {
  if (isSecret(schema)) return ["secret"];
  const kinds = branchesOf(schema).flatMap((branch) => {
    const choices = branch.enum ?? (branch.const === undefined ? undefined : [branch.const]);
    if (choices) return choices.map((choice) => code(String(choice)));
    const kind = words.get(branch.pattern ?? "") ?? words.get(String(branch.type)) ?? "map";
    const inner = membersOf(branch).flatMap(([, member]) => kindsOf(member));
    return inner.some((one) => one !== "map") ? [`${kind} (${inner.join(", ")})`] : [kind];
  });
  return [...new Set(kinds)];
}

function defaultOf({ default: value }: JsonSchema): string {
  if (value === undefined || (typeof value === "object" && Object.keys(value ?? {}).length === 0)) return "";
  return code(typeof value === "string" && value !== "" ? value : JSON.stringify(value));
}

/** Each map of a union may define a key in its own way. */
function keyOf(name: string, maps: readonly JsonSchema[]): Key {
  const fields = maps.map(({ properties }) => properties?.[name]).filter((field): field is JsonSchema => isMap(field));
  const meanings = fields.flatMap(({ description, const: choice }) => {
    if (description === undefined) return [];
    return fields.length > 1 && choice !== undefined ? `${code(String(choice))}: ${description}` : description;
  });
  const fallback = maps.every((map) => map.required?.includes(name)) ? "required" : defaultOf(fields[0] ?? {});
  const cells = [kindsOf({ anyOf: fields }).join(", "), fallback, prose([...new Set(meanings)].join(" "))];
  return { step: `.${name}`, cells, children: childrenOf({ anyOf: fields }) };
}

function childrenOf(schema: JsonSchema): Key[] {
  if (isSecret(schema)) return [];
  const branches = branchesOf(schema);
  const maps = branches.filter(({ properties }) => properties);
  const names = new Set(maps.flatMap(({ properties = {} }) => Object.keys(properties)));
  const below = branches
    .flatMap(membersOf)
    .flatMap(([step, member]) => childrenOf(member).map((key) => ({ ...key, step: step + key.step })));
  return [...Array.from(names, (name) => keyOf(name, maps)), ...new Map(below.map((key) => [key.step, key])).values()];
}

export function keysOf(schema: z.ZodType): Key[] {
  return childrenOf(exactSchemaOf(schema));
}

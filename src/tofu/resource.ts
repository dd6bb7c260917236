import type { Path } from "../diagnostics/diagnostic.ts";
import { providerName } from "../toolchain/pins.ts";
import { Expression, knownValue } from "./expression.ts";

/** The arguments of each resource type. A provider adds its types to this interface. */
// biome-ignore lint/suspicious/noEmptyInterface: it is extended by declaration merging
export interface ResourceBodies {}

export type ResourceType = keyof ResourceBodies;

export interface Resource<Type extends ResourceType = ResourceType> {
  type: Type;
  /** Unique within its type, and shown in plans. It makes the address in state, so a changed name replaces it. */
  name: string;
  /** Left out for what clusters share. */
  cluster?: string;
  /** Always names `project`, `region` and `zone` where the type has them: recovery finds the resource by them. */
  body: ResourceBodies[Type];
  /** Where the fleet file declares it, for the provider's errors. */
  at?: Path;
  /** The user's own arguments, merged over `body`. */
  overrides?: Record<string, unknown>;
  dependsOn?: readonly Resource[];
  ignoreChanges?: readonly string[];
  replaceWith?: readonly Expression[];
  /** See `Change.guard`. */
  guard?: string;
  pool?: boolean;
  /** It is never deleted. When it leaves the file it only leaves the state, with no line in the plan. */
  abandoned?: boolean;
}

/** Checks a resource's body against the provider's schema at compile time. */
export function resource<Type extends ResourceType>(definition: Resource<Type>): Resource<Type> {
  return definition;
}

/** An identifier that no other name maps to. */
export function labelOf(name: string): string {
  const label = name.replace(/[^a-zA-Z0-9-]/g, (character) =>
    character === "/" ? "__" : `_${character.charCodeAt(0).toString(16)}_`,
  );
  return /^[a-zA-Z]/.test(label) ? label : `_n${label}`;
}

/** The name that `labelOf` made this label from. */
export function nameOfLabel(label: string): string {
  return label
    .replace(/^_n/, "")
    .replace(/_([0-9a-f]*)_/g, (_match, code: string) => (code ? String.fromCharCode(Number.parseInt(code, 16)) : "/"));
}

/** The addresses of resources that a piece of OpenTofu's language mentions. */
export function addressesIn(code: string): string[] {
  return code.match(new RegExp(`\\b${providerName}_\\w+\\.[\\w-]+`, "g")) ?? [];
}

export function addressOf({ type, name }: { type: string; name: string }): string {
  return `${type}.${labelOf(name)}`;
}

/** An attribute of another resource. Give `known` for one that is computed but foreseeable, such as an email. */
export function ref(target: Resource, attribute: string, known?: string): Expression {
  const argument = (target.body as Record<string, unknown>)[attribute];
  return new Expression(`${addressOf(target)}.${attribute}`, known ?? knownValue(argument));
}

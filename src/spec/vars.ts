import { type Diagnostic, error } from "../diagnostics/diagnostic.ts";
import { type Scope, variablesIn } from "./interpolate.ts";
import type { Merger } from "./merge.ts";
import { suggest } from "./names.ts";
import type { FleetSource } from "./source.ts";
import { childrenOf, type Entry, type Mapping, type Node, nodeAt, type Report, type Scalar, without } from "./tree.ts";

/** Text from the command line, typed as YAML would type it where that loses nothing. */
function givenScalar(text: string): Scalar {
  let value: Scalar["value"] = text;
  if (text === "true" || text === "false") value = text === "true";
  else if (Number.isFinite(Number(text)) && String(Number(text)) === text) value = Number(text);
  return { kind: "scalar", span: { start: 0, end: 0 }, text, value };
}

/** The variables of each layer in turn, then those of the command line. */
export function variablesOf(
  layers: readonly Mapping[],
  given: Readonly<Record<string, string>>,
  merger: Merger,
  report: Report,
): Omit<Scope, "env"> {
  let declared: Mapping | undefined;
  for (const layer of layers) {
    const entry = layer.entries.get("vars");
    if (entry?.value.kind === "map") declared = merger.merge(declared, entry.value);
    else if (entry)
      report("invalid-value", "vars must be a map of names to values", entry.key, "write it as `vars: { size: 3 }`");
  }
  return {
    declared: declared?.entries ?? new Map<string, Entry>(),
    given: new Map(Object.entries(given).map(([name, text]) => [name, givenScalar(text.replaceAll("\0", ""))])),
  };
}

function varsOf(layer: Node | undefined): ReadonlyMap<string, Entry> {
  const vars = layer && nodeAt(layer, ["vars"]);
  return vars?.kind === "map" ? vars.entries : new Map();
}

/** The variables that the top level declares, and those that any key or value refers to, in any environment. */
function knownVariables(root: Mapping): Set<string> {
  const names = new Set(varsOf(root).keys());
  // A set visits what is added to it meanwhile, and visits a node that aliases share only once.
  const nodes = new Set<Node>([without(root, (key) => key.startsWith("x-"))]);
  for (const node of nodes) {
    const texts = node.kind === "map" ? [...node.entries.keys()] : node.kind === "scalar" ? [node.text] : [];
    for (const name of texts.flatMap(variablesIn)) names.add(name);
    for (const child of childrenOf(node)) nodes.add(child);
  }
  return names;
}

/** A misspelt variable, in an environment or a `--var`, would silently leave the top level's value in force. */
export function unusedVariables(
  { root, text }: FleetSource,
  env: string | undefined,
  given: Readonly<Record<string, string>>,
): Diagnostic[] {
  const ofEnvironment = [...varsOf(env === undefined ? undefined : nodeAt(root, ["environments", env]))];
  if (ofEnvironment.length + Object.keys(given).length === 0) return [];
  const known = knownVariables(root);
  const unused = (setter: string, name: string, details: Partial<Diagnostic> = {}): Diagnostic[] => {
    if (known.has(name)) return [];
    const meant = suggest(name, known);
    const hint = meant ? `did you mean ${meant}?` : `use it as \${vars.${name}}, or leave it out`;
    return [
      error("var-unused", `${setter} sets the variable ${name}, which the file never uses`, { hint, ...details }),
    ];
  };
  return [
    ...Object.keys(given).flatMap((name) => unused("--var", name)),
    ...ofEnvironment.flatMap(([name, { key }]) =>
      unused(`environment ${env}`, name, { environment: env, ...text.positionOf(key) }),
    ),
  ];
}

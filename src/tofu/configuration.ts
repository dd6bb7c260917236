import { providerAddress, providerName } from "../toolchain/pins.ts";
import { type Arguments, argumentsOf, toJson } from "./arguments.ts";
import { addressOf, labelOf, type Resource } from "./resource.ts";

export interface Block {
  type: string;
  name: string;
  json: unknown;
}

export interface Configuration {
  provider: Arguments;
  blocks: readonly Block[];
  variables?: readonly string[];
  imports?: readonly { to: string; id: string }[];
}

export function blockOf(resource: Resource): Block {
  const { type, name, dependsOn = [], ignoreChanges, replaceWith } = resource;
  const lifecycle = { ignore_changes: ignoreChanges, replace_triggered_by: replaceWith?.map(({ source }) => source) };
  return {
    type,
    name,
    json: {
      ...(toJson(argumentsOf(resource), ({ source }) => `\${${source}}`) as Arguments),
      depends_on: dependsOn.length > 0 ? [...new Set(dependsOn.map(addressOf))] : undefined,
      lifecycle: ignoreChanges || replaceWith ? lifecycle : undefined,
    },
  };
}

export function renderSettings(backend: Arguments): string {
  return JSON.stringify({
    terraform: { required_providers: { [providerName]: { source: providerAddress } }, backend },
  });
}

export function renderConfiguration({ provider, blocks, variables = [], imports = [] }: Configuration): string {
  const resources: Record<string, Arguments> = {};
  for (const { type, name, json } of blocks) {
    const ofType = resources[type] ?? {};
    resources[type] = ofType;
    if (Object.hasOwn(ofType, labelOf(name))) throw new Error(`${type} ${name} is declared twice`);
    ofType[labelOf(name)] = json;
  }
  const declared = variables.map((name) => [name, { type: "string", sensitive: true }]);
  const literal = (value: unknown): unknown => toJson(value, ({ source }) => source);
  return JSON.stringify(
    {
      provider: { [providerName]: literal(provider) },
      variable: declared.length > 0 ? Object.fromEntries(declared) : undefined,
      resource: blocks.length > 0 ? resources : undefined,
      import: imports.length > 0 ? imports.map(({ to, id }) => ({ to, id: literal(id) })) : undefined,
    },
    undefined,
    1,
  );
}

import { type Arguments, argumentsOf, isObject } from "../../../tofu/arguments.ts";
import { Expression } from "../../../tofu/expression.ts";
import { addressOf, type Resource } from "../../../tofu/resource.ts";
import { stateOnly } from "../imported.ts";
import { hclBlock } from "./hcl.ts";

/** Readable addresses, by Keelyard's own. */
export function readableAddresses(resources: readonly Resource[]): Map<string, string> {
  const taken = new Set<string>();
  return new Map(
    resources.map((resource) => {
      const label = resource.name
        .replace(/\.googleapis\.com$|roles\//g, "")
        .replace(/[^\w-]+/g, "_")
        .replace(/^(?![a-z])/i, "_");
      let address = `${resource.type}.${label}`;
      while (taken.has(address)) address += "_";
      taken.add(address);
      return [addressOf(resource), address];
    }),
  );
}

function withAddresses(value: unknown, addresses: ReadonlyMap<string, string>): unknown {
  if (value instanceof Expression) {
    return new Expression(
      value.source.replace(/"(\\.|[^"\\])*"|\bgoogle_\w+\.[\w-]+/g, (part) => addresses.get(part) ?? part),
    );
  }
  if (Array.isArray(value)) return value.map((item) => withAddresses(item, addresses));
  return isObject(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, withAddresses(item, addresses)]))
    : value;
}

function withoutMark(body: Arguments): Arguments {
  const cleared = ["labels", "resource_labels"].flatMap((key) => {
    const labels = Object.entries(body[key] ?? {}).filter(([name]) => !name.startsWith("keelyard-"));
    return key in body ? [[key, labels.length > 0 ? Object.fromEntries(labels) : undefined]] : [];
  });
  return { ...body, ...Object.fromEntries(cleared) };
}

const unknownToImport: Record<string, string[]> = {
  // Setting it on an imported cluster would delete a pool named default-pool.
  google_container_cluster: ["remove_default_node_pool"],
  google_project_service: ["deletion_policy"],
};

/**
 * Arguments that exist only in state are left out, since an import gives them the provider's defaults. Those defaults
 * protect a cluster and a project from deletion, and leave an API on.
 */
export function resourceBlock(resource: Resource, addresses: ReadonlyMap<string, string>): string {
  const body = Object.entries(withoutMark(argumentsOf(resource))).filter(([key]) => !stateOnly.includes(key));
  const listed = (sources: readonly string[]): Expression[] | undefined =>
    sources.length > 0 ? [...new Set(sources)].map((source) => new Expression(source)) : undefined;
  const lifecycle = {
    ignore_changes: listed([...(resource.ignoreChanges ?? []), ...(unknownToImport[resource.type] ?? [])]),
    replace_triggered_by: resource.replaceWith,
  };
  const whole = {
    ...Object.fromEntries(body),
    depends_on: listed(resource.dependsOn?.map(addressOf) ?? []),
    lifecycle: lifecycle.ignore_changes || lifecycle.replace_triggered_by ? lifecycle : undefined,
  };
  const [type, label] = (addresses.get(addressOf(resource)) ?? "").split(".");
  return hclBlock(`resource "${type}" "${label}"`, withAddresses(whole, addresses) as Arguments).join("\n");
}

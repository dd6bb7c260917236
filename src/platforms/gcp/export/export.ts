import { KeelyardError } from "../../../diagnostics/failure.ts";
import { type Arguments, argumentsOf, isObject } from "../../../tofu/arguments.ts";
import { Expression } from "../../../tofu/expression.ts";
import { entryOf, readLedger } from "../../../tofu/ledger.ts";
import { nameTaken } from "../../../tofu/problems.ts";
import { lookFor } from "../../../tofu/recovery.ts";
import { addressOf, type Resource } from "../../../tofu/resource.ts";
import { providerAddress, providerPin } from "../../../toolchain/pins.ts";
import type { Export } from "../../platform.ts";
import { settingsOf } from "../api/credentials.ts";
import { stateOnly } from "../imported.ts";
import { gcpInventory } from "../inventory.ts";
import { gcpUnit } from "../root.ts";
import type { GcpRun } from "../run.ts";
import { wording } from "../wording.ts";
import { hclBlock } from "./hcl.ts";

/** Readable addresses, by Keelyard's own. */
function readableAddresses(resources: readonly Resource[]): Map<string, string> {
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

/** Without Keelyard, only the provider can delete a new cluster's first pool. */
function withoutFirstPool(body: Arguments): Arguments {
  return "remove_default_node_pool" in body ? { ...body, remove_default_node_pool: true } : body;
}

const unknownToImport: Record<string, string[]> = { google_project_service: ["deletion_policy"] };

/**
 * Arguments that exist only in state are left out, since an import gives them the provider's defaults. Those defaults
 * protect a cluster and a project from deletion, and leave an API on.
 */
function resourceBlock(resource: Resource, addresses: ReadonlyMap<string, string>): string {
  const body = Object.entries(withoutFirstPool(withoutMark(argumentsOf(resource)))).filter(
    ([key]) => !stateOnly.includes(key),
  );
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

function fileOf({ type, cluster }: Resource): string {
  if (cluster !== undefined) return `cluster-${cluster}.tf`;
  if (type.startsWith("google_dns_")) return "dns.tf";
  if (type.includes("_iam_") || type === "google_service_account") return "iam.tf";
  return type.startsWith("google_project") ? "project.tf" : "network.tf";
}

function settingsFile(run: GcpRun): string[] {
  const { project, region, impersonate } = settingsOf(run);
  const google = new Expression(`{ source = "${providerAddress}", version = "~> ${providerPin.version}" }`);
  const provider = {
    project,
    region,
    impersonate_service_account: impersonate,
    add_terraform_attribution_label: false,
  };
  return [hclBlock("terraform", { required_providers: { google } }), hclBlock('provider "google"', provider)].map(
    (lines) => lines.join("\n"),
  );
}

export async function exportRoot(run: GcpRun, resources: readonly Resource[]): Promise<Export> {
  const entries = resources.map(entryOf);
  const ledger = await readLedger(run.store, gcpUnit);
  const sightings = await lookFor(gcpInventory(run), entries);
  const others = sightings.filter(
    ({ entry, found }) => !["ours", "shared"].includes(found.owner) && !ledger.entries.has(entry.address),
  );
  if (others.length > 0) throw new KeelyardError(others.map(({ entry, found }) => nameTaken(entry, found, wording)));

  const addresses = readableAddresses(resources);
  const blocks: Record<string, string[]> = { "main.tf": settingsFile(run) };
  const add = (file: string, block: string): void => {
    blocks[file] ??= [];
    blocks[file].push(block);
  };
  for (const resource of resources) add(fileOf(resource), resourceBlock(resource, addresses));
  for (const { entry, found } of sightings) {
    add(
      "imports.tf",
      hclBlock("import", { to: new Expression(addresses.get(entry.address) ?? ""), id: found.importId }).join("\n"),
    );
  }
  const undeclared = [...ledger.entries.values()].filter(
    ({ address, abandoned }) => !abandoned && !addresses.has(address),
  );
  return {
    files: Object.fromEntries(Object.entries(blocks).map(([file, texts]) => [file, `${texts.join("\n\n")}\n`])),
    imports: sightings.length,
    creates: resources.length - sightings.length,
    clusters: resources.filter(({ type }) => type === "google_container_cluster").map(({ name }) => name),
    leftOut: [
      "The keelyard- labels. They stay on what exists, and do no harm.",
      ...undeclared.map(
        ({ type, name }) => `The ${type} ${name}, which has left the fleet file and is not destroyed yet.`,
      ),
    ],
  };
}

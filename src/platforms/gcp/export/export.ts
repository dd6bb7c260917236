import { KeelyardError } from "../../../diagnostics/failure.ts";
import { Expression } from "../../../tofu/expression.ts";
import { entryOf, readLedger } from "../../../tofu/ledger.ts";
import { nameTaken } from "../../../tofu/problems.ts";
import { lookFor } from "../../../tofu/recovery.ts";
import type { Resource } from "../../../tofu/resource.ts";
import { providerAddress, providerPin } from "../../../toolchain/pins.ts";
import type { Export } from "../../platform.ts";
import { settingsOf } from "../api/credentials.ts";
import { gcpInventory } from "../inventory.ts";
import { gcpUnit } from "../root.ts";
import type { GcpRun } from "../run.ts";
import { wording } from "../wording.ts";
import { readableAddresses, resourceBlock } from "./blocks.ts";
import { hclBlock } from "./hcl.ts";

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

import type { Change } from "../../engine/change.ts";
import { type Fleet, sectionsOf } from "../../spec/fleet.ts";
import type { Entry } from "../../tofu/ledger.ts";
import { addressOf, type ResourceType } from "../../tofu/resource.ts";
import type { Root } from "../../tofu/root.ts";
import { accountType, zoneType } from "./classes.ts";
import { type Zone, zonesOf } from "./dns/zones.ts";
import { existingAccounts } from "./gke/accounts.ts";
import { fillIn, identities } from "./identities.ts";
import { lastPart } from "./names.ts";
import { type NetworkSpec, networkSections } from "./network/schema.ts";
import { standsOnReplaced } from "./sort-changes.ts";

type Entries = Pick<Root, "declared" | "recorded">;

/** The key of `manage` without which Keelyard leaves this type alone in an existing network. */
const managedAs: Record<string, NetworkSpec["manage"][number]> = {
  google_compute_router: "nat",
  google_compute_router_nat: "nat",
  google_compute_firewall: "firewalls",
  google_compute_subnetwork_iam_member: "iam",
  google_project_iam_member: "iam",
};

export function emailOf({ known }: Entry): string {
  return `${known.account_id}@${known.project}.iam.gserviceaccount.com`;
}

/** The network that a resource is part of, or was granted on. */
export function networkNameOf(entry: Entry, recorded: ReadonlyMap<string, Entry>): string | undefined {
  if (entry.type === "google_compute_network") return entry.name;
  if (entry.known.network) return lastPart(entry.known.network);
  if (entry.at?.[0] === "networks") return String(entry.at[1]);
  const router = entry.dependencies.map((address) => recorded.get(address)).find((parent) => parent?.known.network);
  return entry.known.router && router ? networkNameOf(router, recorded) : undefined;
}

/** Whether the file now uses the resource as one that somebody else looks after. */
function isExistingNow(fleet: Fleet, entry: Entry, recorded: Entries["recorded"]): boolean {
  const { type, name, known } = entry;
  if (type === zoneType) {
    const isSame = (zone: Zone): boolean => zone.project === known.project && zone.name === known.name;
    return [...zonesOf(fleet).values()].some((zone) => zone.existing && isSame(zone));
  }
  if (type === accountType) return existingAccounts(fleet).includes(emailOf(entry));
  const network = sectionsOf(fleet, networkSections).networks?.[networkNameOf(entry, recorded) ?? ""];
  if (!network) return false;
  if (type === "google_compute_subnetwork")
    return (network.subnets[name] ?? network.proxySubnets[name])?.existing === true;
  if (!network.existing) return false;
  const part = managedAs[type];
  return type === "google_compute_network" || (part !== undefined && !network.manage.includes(part));
}

/** What tells one resource in the cloud from another, whatever its address in the state. */
function identityOf({ type, known }: Entry): string | undefined {
  const template = identities[type as ResourceType]?.path;
  const path = template && fillIn(template, known);
  return path && JSON.stringify([type, path, known.role, known.member]);
}

/**
 * Turns into releases the deletions that would take away something that the file still counts on: what it now calls
 * existing, with an account's roles, and what it declares under another key.
 */
export function withReleases(fleet: Fleet, { declared, recorded }: Entries, changes: readonly Change[]): Change[] {
  const deleted = changes.flatMap((change) =>
    change.action === "delete" ? (recorded.get(addressOf(change)) ?? []) : [],
  );
  if (deleted.length === 0) return [...changes];
  const isUnavoidable = standsOnReplaced(changes, recorded);
  const declaredAs = new Map([...declared.values()].map((entry) => [identityOf(entry), entry.name]));
  const releasedMembers = deleted
    .filter((entry) => entry.type === accountType && isExistingNow(fleet, entry, recorded))
    .map((entry) => `serviceAccount:${emailOf(entry)}`);

  function reasonToRelease(entry: Entry): string | undefined {
    const identity = identityOf(entry);
    if (identity && declaredAs.has(identity)) return `the file now declares it as ${declaredAs.get(identity)}`;
    if (isExistingNow(fleet, entry, recorded)) return "the file now takes it as existing";
    return releasedMembers.includes(entry.known.member ?? "") ? "it stays with its account" : undefined;
  }

  return changes.map((change): Change => {
    const entry = change.action === "delete" && !isUnavoidable(change) ? recorded.get(addressOf(change)) : undefined;
    const reason = entry && reasonToRelease(entry);
    const { unit, cluster, type, name } = change;
    return reason ? { unit, cluster, type, name, action: "release", reason } : change;
  });
}

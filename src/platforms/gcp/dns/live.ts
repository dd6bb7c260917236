import { type Diagnostic, error } from "../../../diagnostics/diagnostic.ts";
import type { SharedStatus } from "../../../engine/status.ts";
import { unlessProjectAbsent } from "../api/projects.ts";
import { isOurs, type Marked } from "../mark.ts";
import type { GcpRun } from "../run.ts";
import { type Zone, zonePath, zonesOf } from "./zones.ts";

interface LiveZone extends Marked {
  name: string;
  dnsName: string;
  visibility?: string;
  nameServers?: string[];
}

function readZone(run: GcpRun, zone: Zone): Promise<LiveZone | undefined> {
  const client = run.client;
  return unlessProjectAbsent(client, zone.project, client.find<LiveZone>("dns", zonePath(zone)));
}

/** The zones of the file, and those that have left it since the last whole apply. */
export function knownZones({ fleet, applied }: GcpRun): Zone[] {
  const zones = [...(applied ? zonesOf(applied).values() : []), ...zonesOf(fleet).values()];
  return [...new Map(zones.map((zone) => [zonePath(zone), zone])).values()];
}

/** Each zone that exists, with the name servers that its parent domain must delegate to. */
export async function zoneStatuses(run: GcpRun): Promise<SharedStatus[]> {
  const statuses = knownZones(run).map(async (zone): Promise<SharedStatus[]> => {
    const live = await readZone(run, zone);
    if (!live || !(zone.existing || isOurs(live, run.mark))) return [];
    const delegation = live.visibility !== "private" && { nameServers: (live.nameServers ?? []).join(" ") };
    return [
      { kind: "dnsZone", name: zone.key, outputs: { domain: zone.domain, project: zone.project, ...delegation } },
    ];
  });
  return (await Promise.all(statuses)).flat();
}

async function checkExisting(run: GcpRun, zone: Zone): Promise<Diagnostic[]> {
  const wrong = (message: string, hint: string): Diagnostic[] => [
    error("dns-zone-not-found", message, { at: ["dnsZones", zone.key], hint }),
  ];
  const live = await readZone(run, zone);
  if (!live) {
    const client = run.client;
    const all = client.list<LiveZone>("dns", `projects/${zone.project}/managedZones`, "managedZones");
    const meant = (await unlessProjectAbsent(client, zone.project, all))?.find((z) => z.dnsName === `${zone.domain}.`);
    const hint = meant
      ? `its zone for ${zone.domain} has \`name: ${meant.name}\``
      : "check `project`, or remove `existing`";
    return wrong(`no zone ${zone.name} can be seen in ${zone.project}`, hint);
  }
  if (live.dnsName !== `${zone.domain}.`) {
    return wrong(`the zone ${zone.name} answers for ${live.dnsName}, not ${zone.domain}`, "correct `domain` or `name`");
  }
  if ((live.visibility === "private") === zone.private) return [];
  return wrong(`the zone ${zone.name} is ${live.visibility ?? "public"}`, `set \`private: ${!zone.private}\``);
}

/** Whether each `existing` zone is what the file says it is. */
export async function checkExistingZones(run: GcpRun): Promise<Diagnostic[]> {
  const existing = [...zonesOf(run.fleet).values()].filter((zone) => zone.existing);
  return (await Promise.all(existing.map((zone) => checkExisting(run, zone)))).flat();
}

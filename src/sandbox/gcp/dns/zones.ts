import { z } from "zod";
import type { Scene } from "../../frame/emulator.ts";
import { defineTable } from "../../frame/world.ts";
import { computeResources } from "../compute/collection.ts";
import { linkTo, pathOf } from "../compute/links.ts";
import { googleError } from "../errors.ts";
import { dropPolicy } from "../iam/policy.ts";
import { checkLabels } from "../labels.ts";
import { digest, type Fields, merged, randomId, timestamp } from "../requests.ts";
import { applyChange, invalidValue, isApex, isDnsName, recordPath, recordSetSchema, recordSets } from "./records.ts";

const zoneSchema = z.looseObject({
  name: z.string(),
  dnsName: z.string(),
  description: z.string().max(1024),
  visibility: z
    .string()
    .toLowerCase()
    .pipe(z.enum(["public", "private"]))
    .default("public"),
  privateVisibilityConfig: z
    .looseObject({ networks: z.array(z.looseObject({ networkUrl: z.string() })).optional() })
    .optional(),
});

export type Zone = z.output<typeof zoneSchema>;

/** By `projects/P/managedZones/NAME`. */
export const zones = defineTable<Zone>("gcp/dns-zones");

function resolveNetworks(scene: Scene, path: string, zone: Zone): void {
  const networks = zone.privateVisibilityConfig?.networks ?? [];
  const field = "entity.managedZone.privateVisibilityConfig";
  if (zone.visibility === "public" && networks.length > 0) throw invalidValue(field, "a public zone has no networks");
  if (networks.length === 0) zone.privateVisibilityConfig = undefined;
  const others = zones(scene.world)
    .keys()
    .filter((key) => key !== path)
    .map((key) => zones(scene.world).peek(key));
  for (const [index, network] of networks.entries()) {
    const target = pathOf(network.networkUrl);
    if (!computeResources(scene.world).has(target))
      throw invalidValue(`${field}.networks[${index}].networkUrl`, network.networkUrl);
    network.networkUrl = linkTo(target);
    const rival = others.find(
      (other) =>
        other?.dnsName === zone.dnsName &&
        other.privateVisibilityConfig?.networks?.some(({ networkUrl }) => networkUrl === network.networkUrl),
    );
    if (rival)
      throw googleError(
        400,
        `The network '${target}' is already bound to the zone '${rival.name}' of the same DNS name.`,
        "dnsNameInUse",
      );
  }
}

export function saveZone(scene: Scene, path: string, given: Fields): Zone {
  const zone = zoneSchema.parse(merged({ kind: "dns#managedZone", cloudLoggingConfig: {} }, given));
  const before = zones(scene.world).peek(path);
  const changed = (["name", "dnsName", "visibility"] as const).find((field) => before && before[field] !== zone[field]);
  if (changed)
    throw googleError(400, `The field 'entity.managedZone.${changed}' cannot be modified.`, "immutableField");
  if (!/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/.test(zone.name)) throw invalidValue("entity.managedZone.name", zone.name);
  if (!isDnsName(zone.dnsName)) throw invalidValue("entity.managedZone.dnsName", zone.dnsName);
  checkLabels(zone.labels);
  resolveNetworks(scene, path, zone);
  const shard = "abcde"[parseInt(digest(path).slice(0, 4), 16) % 5];
  const publicServers = [1, 2, 3, 4].map((number) => `ns-cloud-${shard}${number}.googledomains.com.`);
  const nameServers = zone.visibility === "public" ? publicServers : ["ns-gcp-private.googledomains.com."];
  Object.assign(zone, {
    nameServers,
    id: before?.id ?? randomId(),
    creationTime: before?.creationTime ?? timestamp(scene.now),
  });
  zones(scene.world).set(path, zone);
  if (!before) {
    const soa = `${nameServers[0]} cloud-dns-hostmaster.google.com. 1 21600 3600 259200 300`;
    const apex = Object.entries({ NS: nameServers, SOA: [soa] }).map(([type, rrdatas]) =>
      recordSetSchema.parse({ name: zone.dnsName, type, ttl: 21600, rrdatas }),
    );
    applyChange(scene, path, zone.dnsName, [], apex);
  }
  return zone;
}

export function removeZone(scene: Scene, path: string, zone: Zone): void {
  const sets = recordSets(scene.world).list(`${path}/`);
  if (sets.some((set) => !isApex(zone.dnsName, set))) {
    throw googleError(
      400,
      `The resource named '${zone.name}' cannot be deleted because it is not empty`,
      "containerNotEmpty",
    );
  }
  for (const set of sets) recordSets(scene.world).delete(recordPath(path, set));
  dropPolicy(scene, path);
  zones(scene.world).delete(path);
}

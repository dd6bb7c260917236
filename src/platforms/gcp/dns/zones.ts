import { type Fleet, sectionsOf } from "../../../spec/fleet.ts";
import { networkSections } from "../network/schema.ts";
import { gcpSections } from "../schema.ts";
import { dnsSections, type ZoneSpec } from "./schema.ts";

/** A zone of the file, with its defaults filled in. */
export interface Zone extends ZoneSpec {
  /** Its key under `dnsZones`. */
  key: string;
  name: string;
  project: string;
}

export function zonesOf(fleet: Fleet): Map<string, Zone> {
  const project = sectionsOf(fleet, gcpSections).gcp?.project ?? "";
  const specs = Object.entries(sectionsOf(fleet, dnsSections).dnsZones ?? {});
  return new Map(
    specs.map(([key, spec]) => [key, { ...spec, key, name: spec.name ?? key, project: spec.project ?? project }]),
  );
}

export type ZonePlace = Pick<Zone, "project" | "name">;

/** Its path in the Cloud DNS API. */
export function zonePath({ project, name }: ZonePlace): string {
  return `projects/${project}/managedZones/${name}`;
}

/** The declared networks that see a private zone. */
export function networksOf(fleet: Fleet, zone: Zone): { name: string; project: string }[] {
  const home = sectionsOf(fleet, gcpSections).gcp?.project ?? "";
  return Object.entries(zone.private ? (sectionsOf(fleet, networkSections).networks ?? {}) : {})
    .filter(([name]) => zone.networks?.includes(name) ?? true)
    .map(([name, { project = home }]) => ({ name, project }));
}

/** For the sandbox: the zones that the file marks as `existing`. */
export function seedZones(fleet: Fleet): Pick<Zone, "project" | "name" | "domain" | "private">[] {
  return [...zonesOf(fleet).values()]
    .filter(({ existing }) => existing)
    .map((zone) => ({ project: zone.project, name: zone.name, domain: zone.domain, private: zone.private }));
}

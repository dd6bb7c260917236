import { type Diagnostic, error } from "../../../../diagnostics/diagnostic.ts";
import { type Fleet, sectionsOf } from "../../../../spec/fleet.ts";
import { hintAmong } from "../../../../spec/names.ts";
import { dnsSections } from "../../dns/schema.ts";
import { gcpSections } from "../../schema.ts";
import type { OpenshiftCluster } from "../groups.ts";

/** A subdomain of RFC 1123. */
function isSubdomain(text: string): boolean {
  return text.length <= 253 && text.split(".").every((label) => /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.test(label));
}

function nameProblem(name: string): string | undefined {
  if (!isSubdomain(name) || !/^[a-z]/.test(name)) {
    return "start with a-z, end in a letter or digit, and hold only lower-case letters, digits, dashes and dots";
  }
  if (name.length > 54) return `have at most 54 characters, not ${name.length}`;
  return /^goog|g[o0]{2}gle/.test(name) ? "not start with goog, nor hold anything like google" : undefined;
}

function checkZone(fleet: Fleet, { name, spec }: OpenshiftCluster): Diagnostic[] {
  const zones = sectionsOf(fleet, dnsSections).dnsZones ?? {};
  const refuse = (key: string, message: string, hint: string): Diagnostic[] => [
    error("openshift-domain", message, { at: ["clusters", name, key], hint }),
  ];
  if (spec.dnsZone === undefined) {
    if (spec.publish === "External") {
      const hint = "declare a public zone under dnsZones and name it as `dnsZone`, or use `publish: Internal`";
      return refuse("publish", `${name} is External, and has no zone for its public records`, hint);
    }
    return spec.baseDomain ? [] : refuse("publish", `${name} has no base domain`, "add `baseDomain: corp.example.com`");
  }
  const zone = Object.hasOwn(zones, spec.dnsZone) ? zones[spec.dnsZone] : undefined;
  if (!zone) {
    const names = Object.keys(zones);
    const hint = names.length > 0 ? hintAmong(spec.dnsZone, names) : "declare it under dnsZones";
    return refuse("dnsZone", `there is no zone ${spec.dnsZone} under dnsZones`, hint);
  }
  if (spec.baseDomain !== undefined && spec.baseDomain !== zone.domain) {
    return refuse(
      "baseDomain",
      `${spec.baseDomain} is not the domain of the zone ${spec.dnsZone}`,
      "leave baseDomain out",
    );
  }
  if (spec.publish === "Internal") return [];
  const project = sectionsOf(fleet, gcpSections).gcp?.project;
  if (zone.private || (zone.project ?? project) !== project) {
    const message = `the installer needs a public zone for ${zone.domain} in ${project}, and ${spec.dnsZone} is not one`;
    return refuse("dnsZone", message, "declare one for a subdomain and delegate it, or use `publish: Internal`");
  }
  return [];
}

export function checkNames(fleet: Fleet, cluster: OpenshiftCluster): Diagnostic[] {
  const { name, spec } = cluster;
  const problem = nameProblem(name);
  if (problem) {
    const details = { at: ["clusters", name], hint: "rename it" };
    return [
      error("invalid-name", `the name of the OpenShift cluster ${name} must ${problem}`, details),
      ...checkZone(fleet, cluster),
    ];
  }
  const base = spec.baseDomain ?? sectionsOf(fleet, dnsSections).dnsZones?.[spec.dnsZone ?? ""]?.domain;
  if (base === undefined || isSubdomain(`${name}.${base}`)) return checkZone(fleet, cluster);
  return [
    error("openshift-domain", `${name}.${base} is not a valid domain`, {
      at: ["clusters", name, spec.baseDomain === undefined ? "dnsZone" : "baseDomain"],
      hint: "use lower-case letters, digits and inner dashes: at most 63 between dots, and 253 in all",
    }),
  ];
}

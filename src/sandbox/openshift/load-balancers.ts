import type { Scene } from "../frame/emulator.ts";
import { badRequest } from "../gcp/api.ts";
import { regionOf } from "../gcp/catalogue.ts";
import { publicAddress } from "../gcp/compute/addresses.ts";
import { takeAddress } from "../gcp/compute/occupancy.ts";
import {
  type Collection,
  type ComputeResource,
  collectionIn,
  computeResources,
  invalidField,
  linkTo,
  type ParsedPath,
  parsePath,
  pathOf,
} from "../gcp/compute/store.ts";
import { instancesIn, membersOf } from "./instance-groups.ts";

export interface BackendService extends ComputeResource {
  backends?: { group: string; balancingMode?: string }[];
  healthChecks?: string[];
}

interface TargetPool extends ComputeResource {
  instances?: string[];
  healthChecks?: string[];
}

function checkRegion(field: string, link: string, { region }: ParsedPath): void {
  if (region && regionOf(parsePath(pathOf(link)).zone ?? region) !== region)
    throw invalidField(field, link, `It must be in ${region}.`);
}

/** A machine may be in only one group that a load balancer uses. */
function checkOneGroup(scene: Scene, service: BackendService, where: ParsedPath): void {
  const others = computeResources(scene)
    .list(`projects/${where.project}/`)
    .filter(({ kind, selfLink }) => kind === service.kind && selfLink !== service.selfLink) as BackendService[];
  const groups = new Set(
    [service, ...others].flatMap(({ backends = [] }) => backends.map(({ group }) => pathOf(group))),
  );
  const members = [...groups].flatMap((group) => membersOf(scene, group));
  const twice = members.find((member, index) => members.indexOf(member) < index);
  if (twice) {
    const message = `Validation failed for instance '${twice}': instance may belong to at most one load-balanced instance group.`;
    throw badRequest(message, "instanceInMultipleLoadBalancedIgs");
  }
}

export const backendServices: Collection<BackendService> = {
  name: "backendServices",
  kind: "compute#backendService",
  scopes: ["regions", "global"],
  fields: `affinityCookieTtlSec backends cdnPolicy connectionDraining enableCDN failoverPolicy fingerprint healthChecks iap
    loadBalancingScheme localityLbPolicy logConfig network portName protocol sessionAffinity timeoutSec`,
  defaults: { sessionAffinity: "NONE", timeoutSec: 30 },
  prepare(scene, service, where): void {
    const passesThrough = service.loadBalancingScheme === "INTERNAL";
    (service.backends ?? []).forEach(({ group, balancingMode }, index) => {
      checkRegion(`backends[${index}].group`, group, where);
      if (passesThrough && (balancingMode ?? "CONNECTION") !== "CONNECTION") {
        throw invalidField(
          `backends[${index}].balancingMode`,
          balancingMode,
          "Balancing mode must be CONNECTION for an INTERNAL backend service.",
        );
      }
    });
    const [check, ...more] = service.healthChecks ?? [];
    if (
      more.length > 0 ||
      (passesThrough && service.backends?.length && collectionIn(check ?? "") !== "healthChecks")
    ) {
      throw invalidField(
        "healthChecks",
        service.healthChecks,
        "Exactly one health check is needed, and not a legacy one.",
      );
    }
    checkOneGroup(scene, service, where);
  },
};

export const targetPools: Collection<TargetPool> = {
  name: "targetPools",
  kind: "compute#targetPool",
  scopes: ["regions"],
  fields: "backupPool failoverRatio healthChecks instances sessionAffinity",
  defaults: { sessionAffinity: "NONE" },
  prepare(_, pool, where): void {
    for (const link of pool.instances ?? []) checkRegion("instances", link, where);
    const modern = pool.healthChecks?.find((link) => collectionIn(link) !== "httpHealthChecks");
    if (modern) throw invalidField("healthChecks", modern, "A target pool takes only a legacy HTTP health check.");
  },
  actions: {
    addInstance(_, pool, body): void {
      pool.instances = [...new Set([...(pool.instances ?? []), ...instancesIn(body).map(linkTo)])];
    },
    removeInstance(_, pool, body): void {
      const leaving = instancesIn(body);
      pool.instances = pool.instances?.filter((link) => !leaving.includes(pathOf(link)));
    },
  },
};

export const forwardingRules: Collection = {
  name: "forwardingRules",
  kind: "compute#forwardingRule",
  scopes: ["regions", "global"],
  fields: `IPAddress IPProtocol allPorts allowGlobalAccess allowPscGlobalAccess backendService fingerprint ipVersion labels
    loadBalancingScheme network networkTier noAutomateDnsZone portRange ports subnetwork target`,
  defaults: { IPProtocol: "TCP", loadBalancingScheme: "EXTERNAL", networkTier: "PREMIUM" },
  prepare(scene, rule, where): void {
    if (!rule.target === !rule.backendService)
      throw invalidField("target", rule.target, "Exactly one of target and backendService is needed.");
    if (rule.loadBalancingScheme !== "INTERNAL") {
      rule.IPAddress ||= publicAddress(where.path);
      return;
    }
    if (rule.portRange || (Array.isArray(rule.ports) && rule.ports.length > 5)) {
      throw invalidField(
        "ports",
        rule.portRange ?? rule.ports,
        "An INTERNAL forwarding rule takes at most 5 ports, and no range.",
      );
    }
    if (!rule.subnetwork) throw invalidField("subnetwork", "", "An INTERNAL forwarding rule needs a subnetwork.");
    rule.IPAddress ||= takeAddress(scene, pathOf(String(rule.subnetwork)));
  },
};

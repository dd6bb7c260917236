import { isIP } from "node:net";
import { z } from "zod";
import { type Collection, checkName, collectionIn, invalidField, parsePath, pathOf } from "./store.ts";

const names = z.array(z.string()).default([]);
const rules = z.array(z.object({ IPProtocol: z.string(), ports: names.nullable() })).default([]);
const firewallSchema = z.object({
  allowed: rules,
  denied: rules,
  sourceRanges: names,
  destinationRanges: names,
  sourceTags: names,
  targetTags: names,
});

export const firewalls: Collection = {
  name: "firewalls",
  kind: "compute#firewall",
  scopes: ["global"],
  fields: `allowed denied destinationRanges direction disabled logConfig network priority sourceRanges
    sourceServiceAccounts sourceTags targetServiceAccounts targetTags`,
  defaults: { direction: "INGRESS", priority: 1000, disabled: false, logConfig: { enable: false } },
  prepare(_, firewall, where): void {
    const network = pathOf(String(firewall.network));
    if (collectionIn(network) !== "networks" || parsePath(network).project !== where.project) {
      throw invalidField("network", firewall.network, "Cross project referencing is not allowed for this resource.");
    }
    const { allowed, denied, ...lists } = firewallSchema.parse(firewall);
    if (allowed.length > 0 === denied.length > 0)
      throw invalidField("allowed", "", "Exactly one of allowed and denied is needed.");
    for (const { IPProtocol, ports } of [...allowed, ...denied]) {
      const fits = (port: string): boolean =>
        /^\d+(-\d+)?$/.test(port) && port.split("-").every((end) => +end <= 65535);
      const bad = ports?.find((port) => !fits(port) || !/^(tcp|udp|sctp|6|17|132)$/i.test(IPProtocol));
      if (bad) throw invalidField("allowed.ports", bad, "Must be a port or a range of ports, for TCP, UDP or SCTP.");
    }
    for (const field of ["sourceRanges", "destinationRanges"] as const) {
      const bad = lists[field].find((range) => !isIP(range.replace(/\/\d{1,3}$/, "")));
      if (bad) throw invalidField(field, bad, "Must be a CIDR address range.");
    }
    for (const field of ["sourceTags", "targetTags"] as const) for (const tag of lists[field]) checkName(tag, field);
  },
};

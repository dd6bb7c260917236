import { parseCidr } from "../../../addresses/cidr.ts";
import type { RangeRole } from "../../../addresses/report.ts";
import { isMap } from "../../../base/json.ts";
import type { Path } from "../../../diagnostics/diagnostic.ts";
import { compareNames } from "../../../spec/names.ts";
import type { GcpSettings } from "../schema.ts";
import type { PoolRole, Range, Subnet, Vpc } from "./model.ts";
import type { NetworkSpec, SubnetSpec } from "./schema.ts";

/** They keep clear of 10.128.0.0/9, which auto-mode networks use, and of 172.16.0.0/12, which Docker does. */
const defaultPools: Record<PoolRole, string[]> = {
  nodes: ["10.0.0.0/12"],
  pods: ["10.64.0.0/10", "10.32.0.0/11", "100.64.0.0/10"],
  services: ["10.16.0.0/12"],
};

export function byName<Value>(map: Readonly<Record<string, Value>>): [string, Value][] {
  return Object.entries(map).sort(([one], [other]) => compareNames(one, other));
}

export function createVpc(name: string, at: Path, settings: GcpSettings, spec?: NetworkSpec): Vpc {
  const poolOf = (role: PoolRole): Vpc["pools"][PoolRole] =>
    spec ? (spec.pools[role] ?? defaultPools[role]).map(parseCidr) : [];
  const project = spec?.project ?? settings.project;
  return {
    name,
    project,
    existing: spec?.existing ?? false,
    shared: project !== settings.project,
    spec,
    manage: spec?.manage ?? [],
    at,
    pools: { nodes: poolOf("nodes"), pods: poolOf("pods"), services: poolOf("services") },
    subnets: [],
    obstacles: byName(spec?.reserved ?? {}).map(([label, cidr]) => ({
      kind: "reserved",
      name: label,
      cidr: parseCidr(cidr),
    })),
  };
}

export function createSubnet(vpc: Vpc, facts: Pick<Subnet, "name" | "region" | "at"> & Partial<Subnet>): Subnet {
  const subnet: Subnet = { vpc, existing: false, proxy: false, users: [], nat: false, ranges: [], ...facts };
  vpc.subnets.push(subnet);
  return subnet;
}

/** `key` leads from the subnet's entry in the fleet file to the range. */
export function addRange(
  subnet: Subnet,
  role: RangeRole,
  { key = [role], name, field = role, cidr }: { key?: Path; name?: string; field?: string; cidr?: string } = {},
): Range {
  const written = cidr === undefined ? undefined : parseCidr(cidr);
  const range: Range = {
    subnet,
    role,
    name,
    field,
    at: ["networks", subnet.vpc.name, subnet.proxy ? "proxySubnets" : "subnets", subnet.name, ...key],
    written,
    cidr: written,
    origin: subnet.existing ? "existing" : written ? "written" : "allocated",
    loads: [],
  };
  subnet.ranges.push(range);
  return range;
}

function addPodRange(subnet: Subnet, name: string, cidr?: string): Range {
  return addRange(subnet, "pods", { key: ["podRanges", name], name, field: `pods/${name}`, cidr });
}

/** The range of that name and role, which is added if the subnet has none. */
export function namedRange(subnet: Subnet, role: "pods" | "services", name: string): Range {
  // `podRanges` is also where a subnet lists the service range of a cluster that was adopted with its own.
  const isSpare = (range: Range): boolean => range.field.startsWith("pods/") && range.loads.length === 0;
  const known = subnet.ranges.find((range) => range.name === name && (range.role === role || isSpare(range)));
  if (!known) {
    return role === "pods" ? addPodRange(subnet, name) : addRange(subnet, role, { name, field: `${role}/${name}` });
  }
  known.role = role;
  return known;
}

function valueAt(document: unknown, path: Path): unknown {
  return path.reduce((value, step) => (isMap(value) ? value[step] : undefined), document);
}

function declareSubnet(vpc: Vpc, name: string, spec: SubnetSpec, region: string, document: unknown): void {
  const at = [...vpc.at, "subnets", name];
  const subnet = createSubnet(vpc, {
    name,
    at,
    region: spec.region ?? region,
    regionFixed: spec.region !== undefined,
    existing: spec.existing,
    overrides: spec.overrides,
  });
  addRange(subnet, "nodes", { cidr: spec.nodes });
  for (const role of ["pods", "services"] as const) {
    const key = isMap(valueAt(document, [...at, role])) ? [role, "cidr"] : [role];
    if (spec[role]) addRange(subnet, role, { key, name: spec[role].name ?? role, cidr: spec[role].cidr });
  }
  for (const [label, cidr] of byName(spec.podRanges)) addPodRange(subnet, label, cidr);
}

/** A network of the fleet file, with the subnets and ranges that it lists. */
export function declareVpc(name: string, spec: NetworkSpec, settings: GcpSettings, document: unknown): Vpc {
  const vpc = createVpc(name, ["networks", name], settings, spec);
  for (const [label, subnet] of byName(spec.subnets)) declareSubnet(vpc, label, subnet, settings.region, document);
  for (const [label, { existing, overrides, region = settings.region, cidr }] of byName(spec.proxySubnets)) {
    const at = [...vpc.at, "proxySubnets", label];
    const subnet = createSubnet(vpc, { name: label, at, region, existing, overrides, proxy: true, regionFixed: true });
    addRange(subnet, "proxy", { key: ["cidr"], cidr });
  }
  return vpc;
}

import { type Diagnostic, error } from "../../../diagnostics/diagnostic.ts";
import { listNames } from "../../../spec/names.ts";
import { pathText } from "../../../spec/wording.ts";
import { checkLocation } from "./locations.ts";
import { clustersIn, describeRange, rangeOf, type Subnet, type Vpc } from "./model.ts";

const mostSecondaryRanges = 170;
const plannedArguments = ["ip_cidr_range", "secondary_ip_range", "reserved_internal_range", "purpose"];

function* checkVpc(vpc: Vpc): Generator<Diagnostic> {
  const { name, at, spec } = vpc;
  for (const key of ["project", "manage"] as const) {
    if (vpc.existing || !(key === "project" ? vpc.shared : vpc.manage.length > 0)) continue;
    const hint = `add \`existing: true\`, or delete \`${key}\` and let Keelyard make ${name}`;
    yield error("network-ownership", `${key} is only for an existing network`, { at: [...at, key], hint });
  }
  if (vpc.existing && spec?.overrides) {
    const message = `${name} is an existing network, so its overrides would do nothing`;
    yield error("network-ownership", message, { at: [...at, "overrides"], hint: "delete them" });
  }
  const made = vpc.subnets.filter((subnet) => !subnet.existing);
  if (vpc.existing && !vpc.manage.includes("subnets") && made[0]) {
    const message = `Keelyard may not add ${listNames(made.map((subnet) => subnet.name))} to the existing network ${name}`;
    const hint = `add \`subnets\` to ${pathText([...at, "manage"])}, or use a subnet that is declared with \`existing: true\``;
    yield error("network-ownership", message, { at: made[0].at, hint });
  }
  const proxies = new Map<string, string>();
  for (const subnet of vpc.subnets.filter(({ proxy }) => proxy)) {
    const first = proxies.get(subnet.region);
    if (first === undefined) proxies.set(subnet.region, subnet.name);
    else yield secondProxy(subnet, first, "delete one: all load balancers of a region share it");
  }
}

export function secondProxy({ name, vpc, region, at }: Subnet, first: string, hint: string): Diagnostic {
  const message = `${name} would be a second proxy-only subnet of ${vpc.name} in ${region}, beside ${first}`;
  return error("proxy-subnet-twice", message, { at, hint });
}

function* checkSubnet(subnet: Subnet): Generator<Diagnostic> {
  const { name, vpc, at, existing, overrides } = subnet;
  const region = vpc.spec?.[subnet.proxy ? "proxySubnets" : "subnets"][name]?.region;
  if (region) yield* checkLocation(region, [...at, "region"]);
  if (existing && !vpc.existing) {
    const hint = `add \`existing: true\` to ${vpc.name}, or delete it here`;
    const message = `${name} can't exist already, since Keelyard makes its network`;
    yield error("network-ownership", message, { at: [...at, "existing"], hint });
  }
  if (existing && overrides) {
    const message = `${name} is an existing subnet, so its overrides would do nothing`;
    yield error("network-ownership", message, { at: [...at, "overrides"], hint: "delete them" });
  }
  for (const key of plannedArguments.filter((argument) => overrides && argument in overrides)) {
    const hint = "use the subnet's own keys: region, nodes, pods, services and podRanges";
    yield error("override-unplanned", `overriding ${key} would bypass the address plan`, {
      at: [...at, "overrides", key],
      hint,
    });
  }
}

function* checkSecondaryRanges(subnet: Subnet): Generator<Diagnostic> {
  const names = new Set<string>();
  for (const range of subnet.ranges) {
    if (range.name === undefined) continue;
    if (names.has(range.name)) {
      const at = range.at.at(-1) === "cidr" ? [...range.at.slice(0, -1), "name"] : range.at;
      const hint = "pods and services need a range each: give them different names and different addresses";
      yield error("range-name-twice", `${subnet.name} has two ranges named ${range.name}`, { at, hint });
    }
    names.add(range.name);
    const added = range.loads.filter(({ pool }) => pool?.podRange !== undefined);
    const clusters = clustersIn(added);
    if (range.field.startsWith("pods/") && clusters.length > 1) {
      const second = added.find(({ cluster }) => cluster === clusters[1]);
      const at = ["clusters", second?.cluster ?? "", "nodePools", second?.pool?.name ?? "", "podRange"];
      const message = `${listNames(clusters)} share ${describeRange(range)}, and GKE gives an added range to one cluster only`;
      yield error("range-not-shareable", message, {
        at,
        hint: `give each its own, as in \`podRange: "${range.name}-\${cluster}"\``,
      });
    }
  }
  if (names.size > mostSecondaryRanges) {
    const message = `${subnet.name} has ${names.size} secondary ranges, and a subnet may have ${mostSecondaryRanges}`;
    yield error("too-many-ranges", message, { at: subnet.at, hint: "move some of its clusters to another subnet" });
  }
  const services = rangeOf(subnet, "services");
  if (!services || subnet.users.length < 2) return;
  const owner = subnet.users.find((user) => user.ownsServiceRange);
  const madeByGke = /^gke-.*-services-[a-f0-9]{8}/.test(services.name ?? "");
  if (!owner && !madeByGke) return;
  const cause = owner ? `${owner.cluster} uses VPC-scope Cloud DNS` : "GKE takes a range of that name for its own";
  const message = `${subnet.users.length} clusters can't share ${describeRange(services)}: ${cause}`;
  yield error("range-not-shareable", message, {
    at: owner ? ["clusters", owner.cluster, "subnet"] : services.at,
    hint: owner ? "give that cluster a subnet of its own" : "give the range another name",
  });
}

/** What is wrong with the networks as declared, whatever their addresses. */
export function* checkDeclarations(vpcs: readonly Vpc[]): Generator<Diagnostic> {
  const seen = new Map<string, Subnet>();
  const networks = new Map(vpcs.map((vpc) => [vpc.name, vpc]));
  for (const vpc of vpcs.filter(({ spec }) => spec)) {
    yield* checkVpc(vpc);
    for (const subnet of vpc.subnets) {
      yield* checkSubnet(subnet);
      yield* checkSecondaryRanges(subnet);
      if (subnet.existing) continue;
      const { name, at } = subnet;
      const earlier = seen.get(name);
      const namesake = networks.get(name);
      seen.set(name, subnet);
      if (earlier) {
        yield error("subnet-name-taken", `${earlier.vpc.name} already has a subnet ${name}`, {
          at,
          hint: "rename one of them",
        });
      } else if (namesake && namesake !== vpc && namesake.project === vpc.project) {
        const message = `a subnet may be named after the network ${name} only if it is in that network`;
        yield error("subnet-name-taken", message, { at, hint: "rename the subnet" });
      }
    }
  }
}

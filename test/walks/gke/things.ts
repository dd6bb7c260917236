import type { Json } from "../../support/sandbox.ts";
import { entriesOf, rowsOf, type Thing, type World } from "../platform.ts";

const isWorking = ({ status }: Json) => status === "RUNNING" || status === "RECONCILING";
const pathOf = (link: string) => link.replace(/^.*?projects\//, "projects/");
const nodeRole = "roles/container.defaultNodeServiceAccount";

export const idOf = (email: string) => email.split("@")[0];

/** A NAT is known by the subnets that it serves, since nodes do not mind which NAT it is. */
const wayOut = (subnet: string) => `way out of ${subnet}`;

function thingsOfCluster({ path, cluster, nodes }: Json): Thing[] {
  const { name, networkConfig } = cluster;
  const healthy = isWorking(cluster);
  const pools = cluster.nodePools.map((pool: Json): Thing => {
    const account = pool.config.serviceAccount;
    return {
      id: `${path}/nodePools/${pool.name}`,
      kind: "pool",
      name: `${name}/${pool.name}`,
      cluster: name,
      // GKE's first pool has no nodes, and a temporary pool only carries another's load.
      guard: pool.name === "default-pool" || pool.name.endsWith("-tmp") ? undefined : `${name}/${pool.name}`,
      protection: "exact name",
      healthy: healthy && isWorking(pool),
      partOf: path,
      nodes: Object.values<number>(nodes[pool.name] ?? {}).reduce((sum, count) => sum + count, 0),
      uses: [
        account,
        `${nodeRole} ${account}`,
        `${networkConfig.subnetwork} ${pool.networkConfig.podRange}`,
        ...(pool.networkConfig.enablePrivateNodes ? [wayOut(networkConfig.subnetwork)] : []),
      ],
    };
  });
  const uses = [networkConfig.network, networkConfig.subnetwork];
  const whole = { name, cluster: name, guard: name, healthy };
  const things: Thing[] = [{ ...whole, id: path, kind: "cluster", protection: "forbidden", uses }, ...pools];
  if (cluster.controlPlaneEndpointsConfig.ipEndpointsConfig.authorizedNetworksConfig?.enabled) {
    things.push({ ...whole, id: `${path} authorized networks`, kind: "restriction", partOf: path });
  }
  return things;
}

function thingsOfCompute(id: string, resource: Json, subnets: Json[]): Thing[] {
  const { name } = resource;
  const uses = [resource.network, resource.subnetwork].filter(Boolean).map(pathOf);
  const plain = { id, name, healthy: true, uses };
  switch (resource.kind) {
    case "compute#network":
      return [{ ...plain, kind: "network" }];
    case "compute#firewall":
      return [{ ...plain, kind: "firewall" }];
    case "compute#address":
      return [{ ...plain, kind: "address", cluster: name.split("-")[0], guard: `address:${name}` }];
    case "compute#subnetwork": {
      const ranges = (resource.secondaryIpRanges ?? []).map(({ rangeName }: Json) => ({
        id: `${id} ${rangeName}`,
        kind: "range",
        name: `${name}/${rangeName}`,
        healthy: true,
        partOf: id,
      }));
      return [{ ...plain, kind: "subnet" }, ...ranges];
    }
    case "compute#router": {
      const served = (resource.nats ?? []).flatMap((nat: Json) =>
        nat.sourceSubnetworkIpRangesToNat === "LIST_OF_SUBNETWORKS"
          ? nat.subnetworks.map((subnet: Json) => pathOf(subnet.name))
          : subnets.filter(({ network }) => network === resource.network).map(({ selfLink }) => pathOf(selfLink)),
      );
      const servesAll = (resource.nats ?? []).some((nat: Json) => !nat.subnetworks?.length);
      const nats = served.map((subnet: string) => ({
        id: wayOut(subnet),
        kind: "nat",
        name: subnet.split("/").at(-1),
        healthy: true,
        uses: [id],
        comesWith: servesAll ? id : undefined,
      }));
      return [{ ...plain, kind: "router" }, ...nats];
    }
    default:
      return [];
  }
}

function thingsOfDns(world: World): Thing[] {
  const zones = entriesOf(world["gcp/dns-zones"]).map(([id, { name, privateVisibilityConfig }]) => ({
    id,
    kind: "zone",
    name,
    guard: name,
    healthy: true,
    uses: (privateVisibilityConfig?.networks ?? []).map(({ networkUrl }: Json) => pathOf(networkUrl)),
  }));
  const records = entriesOf(world["gcp/dns-records"])
    .filter(([, { type }]) => type === "A")
    .map(([id, { name }]) => ({ id, kind: "record", name, healthy: true, uses: [id.split("/rrsets/")[0]] }));
  return [...zones, ...records];
}

function thingsOfIam(world: World): Thing[] {
  const accounts = rowsOf(world, "gcp/service-accounts").map(({ email }) => ({
    id: email,
    kind: "account",
    name: idOf(email),
    guard: `account:${idOf(email)}`,
    healthy: true,
  }));
  const grants = entriesOf(world["gcp/policies"]).flatMap(([resource, { bindings = [] }]) =>
    bindings.flatMap(({ role, members }: Json) =>
      members.map((member: string) => {
        const on = resource.includes("/managedZones/") ? ` on ${resource.split("/").at(-1)}` : "";
        const name = `${role} ${member.replace(/^serviceAccount:|^.*\/subject\//, "")}${on}`;
        return { id: name, kind: "grant", name, healthy: true };
      }),
    ),
  );
  return [...accounts, ...grants];
}

export function things(world: World): Thing[] {
  const subnets = rowsOf(world, "gcp/compute").filter(({ kind }) => kind === "compute#subnetwork");
  return [
    ...rowsOf(world, "gcp/clusters").flatMap(thingsOfCluster),
    ...entriesOf(world["gcp/compute"]).flatMap(([id, resource]) => thingsOfCompute(id, resource, subnets)),
    ...thingsOfDns(world),
    ...thingsOfIam(world),
  ];
}

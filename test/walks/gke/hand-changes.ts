import type { Json, TestSandbox } from "../../support/sandbox.ts";
import type { HandChange, Thing, Weighted } from "../platform.ts";
import { emailOf, project, region } from "./edits.ts";

type Request = [method: string, path: string, body?: Json];

/** Sends a request about one of the fleet's healthy things. The service may refuse it, as it could refuse a person. */
function byHand(kind: string, what: string, request: (thing: Thing, things: Thing[]) => Request): HandChange {
  return async (sandbox: TestSandbox, pick, things) => {
    const thing = pick(things.filter((each) => each.kind === kind && each.healthy));
    if (!thing) return undefined;
    const { status } = await sandbox.api(...request(thing, things));
    return status === 200 ? `${what} ${thing.name}` : undefined;
  };
}

const gke = ({ id }: Thing) => `/container/v1/${id}`;

/** Another team's private cluster, in the fleet's subnet and with its account. */
function neighbour(subnet: Thing, things: Thing[]): Request {
  const account = things.find(({ kind }) => kind === "account");
  const cluster = {
    name: "neighbour",
    network: "main",
    subnetwork: subnet.name,
    ipAllocationPolicy: { useIpAliases: true, clusterSecondaryRangeName: "pods" },
    networkConfig: { defaultEnablePrivateNodes: things.some(({ kind }) => kind === "nat") },
    nodePools: [{ name: "theirs", initialNodeCount: 1, config: { serviceAccount: account && emailOf(account.name) } }],
  };
  return ["POST", `/container/v1/projects/${project}/locations/${region}-a/clusters`, { cluster }];
}

export const handChanges: Weighted<HandChange> = {
  "delete a pool": [2, byHand("pool", "delete the pool", (pool) => ["DELETE", gke(pool)])],
  "delete a cluster": [1, byHand("cluster", "delete the cluster", (cluster) => ["DELETE", gke(cluster)])],
  "resize a pool": [2, byHand("pool", "put 3 nodes in", (pool) => ["POST", `${gke(pool)}:setSize`, { nodeCount: 3 }])],
  "change a pool": [
    1,
    byHand("pool", "change the machine type of", (pool) => ["PUT", gke(pool), { machineType: "n1-standard-8" }]),
  ],
  "add a pool": [
    2,
    byHand("cluster", "add the pool manual to", (cluster) => [
      "POST",
      `${gke(cluster)}/nodePools`,
      { nodePool: { name: "manual", initialNodeCount: 1 } },
    ]),
  ],
  "turn logging off": [
    1,
    byHand("cluster", "turn logging off in", (cluster) => [
      "PUT",
      gke(cluster),
      { update: { desiredLoggingService: "none", desiredLoggingConfig: { componentConfig: {} } } },
    ]),
  ],
  "add a record": [
    2,
    byHand("zone", "add a record to", ({ id, name }) => [
      "POST",
      `/dns/v1/${id}/rrsets`,
      { name: `mail.${name}.example.com.`, type: "A", ttl: 300, rrdatas: ["192.0.2.25"] },
    ]),
  ],
  "add a cluster": [2, byHand("subnet", "put another team's cluster in the subnet", neighbour)],
};

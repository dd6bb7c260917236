import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { validate } from "../../src/fleet/operations/validate.ts";
import type { Tree } from "../../src/kubeadm/config/merge.ts";
import { workspace } from "../support/cli.ts";
import { lacksShared, sharedDir } from "../support/conditions.ts";
import { fleetText } from "./fleet.ts";

async function problems(keys: Tree, sections?: Tree) {
  const box = workspace({ "keelyard.yaml": fleetText(keys, sections) });
  return (await validate({ file: box.path("keelyard.yaml") })).diagnostics;
}

const planes = (...hosts: unknown[]) => ({ controlPlane: { hosts } });
const workers = (...hosts: unknown[]) => ({ nodePools: { general: { hosts } } });

describe.skipIf(lacksShared())("the reference fleet", () => {
  test("is valid as written", async () => {
    expect(await validate({ file: join(sharedDir, "fleets/hosts.yaml") })).toMatchObject({ ok: true, diagnostics: [] });
  });
});

test.each<[string, Tree, string, string]>([
  ["a version without its patch", { version: "1.34" }, "version", "such as 1.34.0"],
  ["a version before v1beta4", { version: "1.30.9" }, "version", "use 1.31 or later"],
  ["two control planes", planes("192.0.2.11", "192.0.2.12"), "controlPlane.hosts", "use 1 or 3"],
  ["three with nothing in front", { controlPlane: { virtualIp: null } }, "controlPlane", "set `virtualIp`"],
  [
    "both a virtual IP and an endpoint",
    { controlPlane: { endpoint: "api.example.com" } },
    "controlPlane.endpoint",
    "both",
  ],
  [
    "a virtual IP that is a host's",
    { controlPlane: { virtualIp: "192.0.2.21" } },
    "controlPlane.virtualIp",
    "overlaps",
  ],
  [
    "pods on the hosts' network",
    { ranges: { pods: "192.0.0.0/16" } },
    "ranges.pods",
    "overlaps the machines' address 192.0.2.11",
  ],
  ["a host in the default service range", workers("10.100.0.5"), "ranges.services", "10.96.0.0/12 overlaps"],
  ["services inside pods", { ranges: { services: "10.244.8.0/24" } }, "ranges.services", "overlaps the pod range"],
  ["a pod range for four of five nodes", { ranges: { pods: "10.244.0.0/22" } }, "ranges.pods", "use a /21"],
  ["a service range above a /12", { ranges: { services: "10.0.0.0/11" } }, "ranges.services", "from /12 to /28"],
  [
    "a load-balancer range over a host",
    { loadBalancer: { range: "192.0.2.20-192.0.2.29" } },
    "loadBalancer.range",
    "192.0.2.21",
  ],
  [
    "a range that runs backwards",
    { loadBalancer: { range: "192.0.2.99-192.0.2.90" } },
    "loadBalancer.range",
    "lower address first",
  ],
  ["a machine in two roles", workers("192.0.2.11"), "nodePools.general.hosts[0]", "listed twice"],
  [
    "a machine with and without its port",
    workers("192.0.2.21", { address: "192.0.2.21", port: 22 }),
    "nodePools.general.hosts[1]",
    "listed twice",
  ],
  [
    "one name for two",
    workers({ address: "a.example.com", name: "w" }, { address: "b.example.com", name: "w" }),
    "nodePools.general.hosts[1]",
    "the name w",
  ],
  ["an address with a part above 255", workers("192.0.2.256"), "nodePools.general.hosts[0]", "from 0 to 255"],
  ["NFS without a server", { nfs: {} }, "nfs", "give `server`"],
  ["NFS with two", { nfs: { server: "nas.example.com", host: "192.0.2.30" } }, "nfs", "give `server`"],
  ["values for a chart that is off", { addons: { nfs: { values: {} } } }, "addons.nfs", "does not have"],
  [
    "a mirror with a password",
    { mirrors: { packages: { url: "https://me:pw@example.com/" } } },
    "mirrors.packages.url",
    "without a password",
  ],
  [
    "a chart named like the pod network",
    { addons: { charts: { flannel: { chart: "oci://example.com/a", version: "1.0.0" } } } },
    "addons.charts.flannel",
    "two add-ons",
  ],
])("%s is refused", async (_, keys, path, words) => {
  const found = await problems(keys);
  expect(found).toMatchObject([{ severity: "error", path: `clusters.edge.${path}` }]);
  expect(`${found[0]?.message}; ${found[0]?.hint}`).toContain(words);
});

test.each<[string, Tree]>([
  [
    "a lone control plane without a virtual IP",
    { controlPlane: { virtualIp: null, hosts: ["cp.example.com"] }, nodePools: null },
  ],
  [
    "machines behind one address",
    workers({ address: "gate.example.com", port: 2201 }, { address: "gate.example.com", port: 2202 }),
  ],
  ["NFS on a node", { nfs: { host: "192.0.2.21" } }],
  ["a pod range that just fits", { ranges: { pods: "10.244.0.0/21" } }],
])("%s is valid", async (_, keys) => {
  expect(await problems(keys)).toEqual([]);
});

test("four control planes and an untested version are warned of", async () => {
  const found = await problems({
    version: "1.99.0",
    ...planes("192.0.2.11", "192.0.2.12", "192.0.2.13", "192.0.2.14"),
  });
  expect(found.map(({ severity, code }) => `${severity} ${code}`).sort()).toEqual([
    "warning control-plane-count",
    "warning kubeadm-version",
  ]);
});

test("a machine can't be in two clusters, unless they are behind different bastions", async () => {
  const other = { platform: "hosts", version: "1.34.3", ...planes("192.0.2.21") };
  expect(await problems({}, { clusters: { other } })).toMatchObject([
    { message: "the machine 192.0.2.21 is listed in both edge and other" },
  ]);
  expect(
    await problems({}, { clusters: { other: { ...other, ssh: { bastion: { host: "gate.example.com" } } } } }),
  ).toEqual([]);
});

import { describeHostFaults } from "../support/hosts/faults.ts";

const hosts = { cp: "192.0.2.11", w1: "192.0.2.21" };
const pool = { hosts: [hosts.w1], labels: { tier: "web" }, taints: [{ key: "ours", effect: "PreferNoSchedule" }] };

await describeHostFaults({
  name: "the life of a kubeadm cluster",
  hosts,
  lanes: 3,
  stages: [
    { name: "building", keys: { version: "1.33.4", controlPlane: { hosts: [hosts.cp] }, nodePools: { pool } } },
    { name: "upgrading", keys: { version: "1.34.3" } },
    { name: "destroying", command: "destroy --yes --allow-delete edge" },
  ],
});

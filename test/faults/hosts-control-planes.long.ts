import { describeHostFaults } from "../support/hosts/faults.ts";

const hosts = { cp1: "192.0.2.11", cp2: "192.0.2.12" };
const command = "apply --yes --allow-delete edge";
const inLife = ["marking the machine", "installing packages", "token create", "setting up backups", "cordon", "drain"];
const joining = ["uploading certificates", "kubeadm join", "delete secret", "stopping the API server"];
const leaving = ["move-leader", "member remove", "kubeadm reset", "delete node"];

// With one member before and after, etcd has no majority to spare at any moment.
await describeHostFaults({
  name: "moving a kubeadm control plane",
  hosts,
  lanes: 2,
  prepare: (_, lab) => lab.balance(Object.values(hosts)),
  base: { controlPlane: { endpoint: "192.0.2.1", hosts: [hosts.cp1] } },
  stages: [
    { name: "to cp2", command, keys: { controlPlane: { hosts: [hosts.cp2] } }, covered: [...inLife, ...leaving] },
    { name: "to cp1", command, keys: { controlPlane: { hosts: [hosts.cp1] } }, covered: [...inLife, ...joining] },
  ],
});

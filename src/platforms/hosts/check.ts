import { readAddress } from "../../addresses/cidr.ts";
import { type Diagnostic, error } from "../../diagnostics/diagnostic.ts";
import { checkKubeadm } from "../../kubeadm/checks/file.ts";
import { type Cluster, clustersOf, type Fleet } from "../../spec/fleet.ts";
import { type HostsSpec, hostsCluster, machinesOf } from "./schema.ts";

function checkCluster(fleet: Fleet, { name, spec }: Cluster<HostsSpec>): Diagnostic[] {
  const { controlPlane, nfs } = spec;
  const machines = machinesOf(spec);
  const problems: Diagnostic[] = machines.flatMap(({ machine: { address = "" }, at }) => {
    const problem = /^[\d.]+$/.test(address) && readAddress(address).problem;
    return problem ? error("invalid-value", `the address ${address} ${problem}`, { at }) : [];
  });
  if (controlPlane.hosts.length > 1 && !controlPlane.virtualIp && !controlPlane.endpoint) {
    const hint = "set `virtualIp` to a spare address on their network, or `endpoint` to your own load balancer";
    problems.push(
      error("control-plane-count", "several control planes need one address in front of them", {
        at: ["controlPlane"],
        hint,
      }),
    );
  }
  if (nfs && (Boolean(nfs.server) === Boolean(nfs.host) || (nfs.server && nfs.dataDisk))) {
    const hint =
      "give `server` for one that exists, or `host`, with a `dataDisk` if you like, for Keelyard to set one up";
    problems.push(error("nfs-server", "it is not clear which NFS server to use", { at: ["nfs"], hint }));
  }
  const outline = {
    name,
    spec,
    controlPlanes: { value: controlPlane.hosts.length, at: ["controlPlane", "hosts"] },
    workers: machines.filter(({ machine }) => machine.role === "worker").length,
    addresses: machines.map(({ machine, at }) => ({ value: machine.nodeAddress ?? machine.address ?? "", at })),
  };
  return [
    ...problems.map((problem) => ({ ...problem, cluster: name, at: ["clusters", name, ...(problem.at ?? [])] })),
    ...checkKubeadm(fleet, outline),
  ];
}

/** Behind different bastions, one address may well be two machines. */
function checkRepeats(clusters: readonly Cluster<HostsSpec>[]): Diagnostic[] {
  const owners = new Map<string, string>();
  return clusters.flatMap(({ name, spec }) => {
    const bastion = spec.ssh.bastion?.host;
    const nodes = machinesOf(spec).filter(({ machine }) => machine.role !== "nfs");
    const claims = [
      ...nodes.map(({ machine, at }) => ({
        key: [bastion, machine.address?.toLowerCase(), machine.sshPort ?? spec.ssh.port],
        what: `the machine ${machine.name}`,
        at,
      })),
      ...nodes.flatMap(({ machine: { nodeName }, at }) =>
        nodeName ? { key: [name, nodeName], what: `the name ${nodeName}`, at } : [],
      ),
    ];
    const { virtualIp } = spec.controlPlane;
    if (virtualIp) {
      claims.push({
        key: [bastion, virtualIp],
        what: `the virtual IP ${virtualIp}`,
        at: ["controlPlane", "virtualIp"],
      });
    }
    return claims.flatMap(({ key, what, at }) => {
      const owner = owners.get(JSON.stringify(key));
      owners.set(JSON.stringify(key), owner ?? name);
      if (owner === undefined) return [];
      const message = `${what} is listed ${owner === name ? "twice" : `in both ${owner} and ${name}`}`;
      return error("host-duplicate", message, { cluster: name, at: ["clusters", name, ...at], hint: "list it once" });
    });
  });
}

export function checkHostsClusters(fleet: Fleet): Diagnostic[] {
  const clusters = clustersOf(fleet, hostsCluster);
  return [...clusters.flatMap((cluster) => checkCluster(fleet, cluster)), ...checkRepeats(clusters)];
}

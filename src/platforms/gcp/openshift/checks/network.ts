import { type Diagnostic, error, warning } from "../../../../diagnostics/diagnostic.ts";
import type { Fleet } from "../../../../spec/fleet.ts";
import { type DeclaredSubnet, declaredSubnet, groupsOf, type OpenshiftCluster } from "../groups.ts";
import { checkSubnetRanges } from "./ranges.ts";

function checkOwnVpc(cluster: OpenshiftCluster): Diagnostic[] {
  const { name, spec } = cluster;
  const strays = groupsOf(cluster)
    .filter(({ subnet }) => subnet !== undefined)
    .map(({ pool, at }) =>
      error("openshift-network", `the pool ${pool} names a subnet, and the control plane does not`, {
        at: [...at, "subnet"],
        hint: "set controlPlane.subnet too, or neither for a VPC of the cluster's own",
      }),
    );
  if (strays.length > 0 || spec.publish === "External") return strays;
  return [
    warning("openshift-network", `${name} is Internal in a new VPC of its own, to which nothing has a route`, {
      at: ["clusters", name, "publish"],
      hint: "put it in a VPC that this machine or its apiProxy reaches, with controlPlane.subnet",
    }),
  ];
}

function checkRights({ name, spec }: OpenshiftCluster, { networkName, network }: DeclaredSubnet): Diagnostic[] {
  const found: Diagnostic[] = [];
  if (network.existing && !network.manage.includes("firewalls") && spec.firewallRules !== false) {
    const severity = spec.firewallRules ? error : warning;
    found.push(
      severity("openshift-network", `Keelyard may not make the firewall rules of ${name} in ${networkName}`, {
        at: ["clusters", name, ...(spec.firewallRules ? ["firewallRules"] : ["controlPlane", "subnet"])],
        hint: "add firewalls to that network's `manage`, or write `firewallRules: false` and have its owner make them",
      }),
    );
  }
  if (network.project !== undefined && spec.credentials.mode === "Mint") {
    const details = { at: ["clusters", name, "credentials", "mode"], hint: "use Passthrough or Manual" };
    found.push(error("openshift-credentials", "the installer refuses Mint mode on a Shared VPC", details));
  }
  return found;
}

/** A subnet that is not declared at all is reported by the address planner. */
export function checkNetwork(fleet: Fleet, cluster: OpenshiftCluster): Diagnostic[] {
  const [control, ...pools] = groupsOf(cluster);
  if (control.subnet === undefined) return checkOwnVpc(cluster);
  const home = declaredSubnet(fleet, control.subnet);
  if (!home) return [];
  const elsewhere = pools.flatMap(({ subnet, at }) => {
    const networkName = declaredSubnet(fleet, subnet)?.networkName ?? home.networkName;
    if (networkName === home.networkName) return [];
    const details = { at: [...at, "subnet"], hint: `use a subnet of ${home.networkName}` };
    return error(
      "openshift-network",
      `${subnet} is in ${networkName}, and the control plane in ${home.networkName}`,
      details,
    );
  });
  return [
    ...elsewhere,
    ...checkRights(cluster, home),
    ...checkSubnetRanges(cluster, (subnet) => declaredSubnet(fleet, subnet)?.subnet.nodes),
  ];
}

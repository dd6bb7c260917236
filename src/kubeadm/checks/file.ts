import { checkAddons } from "../../addons/check.ts";
import { checkPortable } from "../../addons/portable.ts";
import { type Diagnostic, error, warning } from "../../diagnostics/diagnostic.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { clusterAddons, networkAddons } from "../addons.ts";
import { minorOf, versionPattern } from "../version.ts";
import { checkAddresses } from "./addresses.ts";
import type { Outline } from "./outline.ts";

/** kubeadm reads v1beta4 from 1.31 on. */
const oldestMinor = 31;
const newestTestedMinor = 34;

function checkVersion({ spec: { version } }: Outline): Diagnostic[] {
  const at = ["version"];
  if (!versionPattern.test(version)) {
    const example = /^1\.\d+$/.test(version) ? `${version}.0` : "1.34.3";
    const hint = `name the patch too, such as ${example}, so that every node and every run gets the same`;
    return [error("kubeadm-version", `${version} is not a whole Kubernetes version`, { at, hint })];
  }
  if (minorOf(version) < oldestMinor) {
    return [
      error("kubeadm-version", `Kubernetes ${version} is too old`, { at, hint: `use 1.${oldestMinor} or later` }),
    ];
  }
  if (minorOf(version) <= newestTestedMinor) return [];
  const hint = "try it on a spare cluster first: it may need a newer containerd than the system's";
  return [
    warning("kubeadm-version", `Keelyard is tested up to Kubernetes 1.${newestTestedMinor}, not ${version}`, {
      at,
      hint,
    }),
  ];
}

function checkControlPlanes({ controlPlanes: { value: count, at }, spec }: Outline): Diagnostic[] {
  const { virtualIp, endpoint } = spec.controlPlane;
  if (virtualIp && endpoint) {
    const details = {
      at: ["controlPlane", "endpoint"],
      hint: "keep `virtualIp` for kube-vip, or `endpoint` for your own load balancer",
    };
    return [error("control-plane-count", "the control plane has both a virtual IP and an endpoint", details)];
  }
  if (count % 2 === 1) return [];
  const message = `${count} control planes survive no more failures than ${count - 1}: etcd needs a majority`;
  return [
    (count === 2 ? error : warning)("control-plane-count", message, { at, hint: `use ${count - 1} or ${count + 1}` }),
  ];
}

function checkKeys({ spec }: Outline): Diagnostic[] {
  const unused = (["cni", "nfs", "loadBalancer"] as const)
    .filter((key) => spec.addons[key] && (spec[key] ?? "none") === "none")
    .map((key) =>
      error("invalid-value", `\`addons.${key}\` sets up a chart that this cluster does not have`, {
        at: ["addons", key],
        hint: `set the cluster's \`${key}\`, or remove this`,
      }),
    );
  if (!spec.ssh.agent || !spec.ssh.privateKey) return unused;
  return [
    ...unused,
    error("invalid-value", "`ssh` names both a key and the agent", { at: ["ssh", "agent"], hint: "remove one" }),
  ];
}

/** The offline checks that every kubeadm cluster gets, wherever its machines come from. */
export function checkKubeadm(fleet: Fleet, outline: Outline): Diagnostic[] {
  const { name, spec } = outline;
  const own = [checkVersion, checkControlPlanes, checkKeys, checkAddresses].flatMap((check) => check(outline));
  const network = networkAddons(spec);
  return [
    ...own.map((problem) => ({ ...problem, cluster: name, at: ["clusters", name, ...(problem.at ?? [])] })),
    ...checkAddons(fleet, name, network),
    ...checkAddons(
      fleet,
      name,
      clusterAddons(spec, outline),
      network.map((addon) => addon.name),
    ),
    ...checkPortable(name, spec.addons),
  ];
}

import { groupBy } from "../../base/collections.ts";
import { compareVersions, minorNumberOf } from "../../base/versions.ts";
import { type Diagnostic, error, warning } from "../../diagnostics/diagnostic.ts";
import { listNames } from "../../spec/names.ts";
import type { Cluster } from "../cluster.ts";
import { ignoresPreflight } from "../config/documents.ts";
import type { Facts } from "../facts.ts";
import type { Host } from "../host.ts";
import { firstMinorOnCgroup2, firstMinorOnContainerd2, recommendedContainerd } from "../versions.ts";

/** Those that kubeadm's SystemVerification demands of cgroup v2. */
const neededControllers = ["cpu", "cpuset", "memory", "pids"];
const toCgroup2 = "boot it with systemd.unified_cgroup_hierarchy=1";
const toNewerContainerd =
  "install a newer one, such as Docker's containerd.io; Keelyard keeps a containerd that it finds";

/** Whether the file's version is about to be installed on it. */
export function getsNewKubelet(cluster: Cluster, host: Host): boolean {
  return host.isNode && !host.leaving && (Boolean(host.rebuild) || cluster.lacks(host, "version"));
}

function checkCgroups(cluster: Cluster, host: Host, { cgroups }: Facts): Diagnostic[] {
  const { version, overrides } = cluster.settings;
  const document = cluster.documentOf(host);
  const isVerified = !ignoresPreflight(cluster.settings, document, "SystemVerification");
  if (cgroups?.version === 1) {
    const isAllowed = !isVerified && overrides.kubeadm.kubelet?.failCgroupV1 === false;
    if (isAllowed || minorNumberOf(version) < firstMinorOnCgroup2) return [];
    const keys = `\`kubelet.failCgroupV1: false\` and \`${document}.nodeRegistration.ignorePreflightErrors: [SystemVerification]\``;
    const hint = `${toCgroup2}; or, under \`overrides.kubeadm\`, set ${keys}`;
    return [error("host-unfit", `${host.name} has cgroup v1, which Kubernetes ${version} refuses`, { hint })];
  }
  const missing = cgroups ? neededControllers.filter((name) => !cgroups.controllers.includes(name)) : [];
  if (!isVerified || missing.length === 0) return [];
  const hint = `turn them on in the kernel's command line, as with cgroup_enable=${missing[0]}`;
  return [error("host-unfit", `${host.name} lacks cgroup controllers: ${listNames(missing)}`, { hint })];
}

function checkContainerd({ settings: { version } }: Cluster, host: Host, { containerd }: Facts): Diagnostic[] {
  if (!containerd?.startsWith("1.") || minorNumberOf(version) < firstMinorOnContainerd2) return [];
  const message = `Kubernetes ${version} needs containerd 2, and ${host.name} has or would install ${containerd}`;
  return [error("host-unfit", message, { hint: `${toNewerContainerd}; or stay on 1.${firstMinorOnContainerd2 - 1}` })];
}

/** What the kubeadm or the kubelet of the file's version would refuse on a machine. */
export function checkRuntime(cluster: Cluster, host: Host, facts: Facts): Diagnostic[] {
  return [...checkCgroups(cluster, host, facts), ...checkContainerd(cluster, host, facts)];
}

function isRecommended(containerd: string, firstPatches: string[]): boolean {
  const seriesOf = (version: string): string => version.split(".", 2).join(".");
  const first = firstPatches.find((one) => seriesOf(one) === seriesOf(containerd)) ?? firstPatches.at(-1);
  return first === undefined || compareVersions(containerd, first) >= 0;
}

function adviseOnContainerd({ settings: { version } }: Cluster, hosts: readonly Host[]): Diagnostic[] {
  const firstPatches = recommendedContainerd(minorNumberOf(version));
  return groupBy(hosts, (host) => host.facts?.containerd ?? "").flatMap((alike) => {
    const containerd = alike[0].facts?.containerd;
    if (!containerd || isRecommended(containerd, firstPatches)) return [];
    const names = listNames(alike.map(({ name }) => name));
    return warning("host-not-recommended", `containerd ${containerd} is not recommended for Kubernetes ${version}`, {
      notes: [`it is that of ${names}`, `containerd's makers test from ${listNames(firstPatches)} on`],
      hint: toNewerContainerd,
    });
  });
}

function adviseOnCgroups(hosts: readonly Host[]): Diagnostic[] {
  const names = hosts.filter(({ facts }) => facts?.cgroups?.version === 1).map(({ name }) => name);
  if (names.length === 0) return [];
  const message = `cgroup v1 is deprecated, and Kubernetes refuses it by default from 1.${firstMinorOnCgroup2} on`;
  return [warning("host-not-recommended", message, { notes: [`it is used by ${listNames(names)}`], hint: toCgroup2 })];
}

/** Warns of what works, but is not recommended. A machine that is refused has its error already. */
export function adviseOnRuntime(cluster: Cluster, hosts: readonly Host[]): Diagnostic[] {
  const fit = hosts.filter((host) => host.facts && checkRuntime(cluster, host, host.facts).length === 0);
  const advice = [...adviseOnContainerd(cluster, fit), ...adviseOnCgroups(fit)];
  return advice.map((problem) => ({ ...problem, cluster: cluster.name }));
}

import { checkPortable } from "../../addons/builtin.ts";
import { checkAcmeEmail, checkAddons } from "../../addons/check.ts";
import { parseCidr } from "../../addresses/cidr.ts";
import { minorNumberOf } from "../../base/versions.ts";
import { type Diagnostic, error, hasErrors, type Path, warning } from "../../diagnostics/diagnostic.ts";
import type { Fleet } from "../../spec/fleet.ts";
import { clusterAddons, networkAddons } from "../addons.ts";
import { checkOverrideShapes } from "../overrides/check-shapes.ts";
import { checkOverrideValues } from "../overrides/check-values.ts";
import { type KubeadmSpec, versionPattern } from "../settings.ts";
import { readSpan, type Span } from "../span.ts";
import { exampleVersion, newestKnownMinor, oldestMinor } from "../versions.ts";
import { checkNodeKeys } from "./node.ts";

/** Something written in the file. `at` is relative to the cluster, such as `["controlPlane", "count"]`. */
export interface Written<Value> {
  value: Value;
  at: Path;
}

/** What the offline checks need to know of a cluster's machines. */
export interface Outline {
  name: string;
  spec: KubeadmSpec;
  controlPlanes: Written<number>;
  workers: number;
  /** The machines' addresses, as far as the file says: each an address, FIRST-LAST or a CIDR. */
  addresses: Written<string>[];
  /** The CIDR of the machines' segment, where the file says. */
  segment?: Written<string>;
}

interface Claim extends Written<string> {
  title: string;
  span: Span;
}

function claim(title: string, { value, at }: Written<string | undefined>): Claim[] {
  const span = value === undefined ? undefined : readSpan(value).value;
  return span && value ? [{ title, value, at, span }] : [];
}

function meet(one: Claim, other: Claim): boolean {
  return one.span.first <= other.span.last && other.span.first <= one.span.last;
}

/** The addresses of a cluster that nothing else on its segment may have. */
function segmentClaims({ spec, addresses }: Outline): Record<"machines" | "virtualIp" | "balancer", Claim[]> {
  return {
    machines: addresses.flatMap((written) => claim("the machines' address", written)),
    virtualIp: claim("the virtual IP", { value: spec.controlPlane.virtualIp, at: ["controlPlane", "virtualIp"] }),
    balancer: claim("the load-balancer range", { value: spec.loadBalancer?.range, at: ["loadBalancer", "range"] }),
  };
}

function checkSizes({ spec, controlPlanes, workers }: Outline): Diagnostic[] {
  const wrong = (key: string, message: string, hint: string): Diagnostic =>
    error("kubeadm-addresses", message, { at: ["ranges", key], hint });
  const pods = parseCidr(spec.ranges.pods);
  const services = parseCidr(spec.ranges.services);
  const nodes = controlPlanes.value + workers;
  const needed = 24 - Math.ceil(Math.log2(Math.max(nodes, 1)));
  const ownMask = JSON.stringify(spec.overrides.kubeadm.cluster ?? {}).includes("node-cidr-mask-size");
  const holds = `${spec.ranges.pods} has a /24 for ${Math.floor(2 ** (24 - pods.prefix))} nodes, and the cluster has ${nodes}`;
  return [
    pods.prefix > needed && !ownMask && wrong("pods", `the pod range ${holds}`, `use a /${needed} or larger`),
    pods.prefix < 8 && wrong("pods", "kubeadm takes no pod range larger than a /8", "use a /16"),
    (services.prefix < 12 || services.prefix > 28) &&
      wrong("services", `kubeadm takes a service range from /12 to /28, not /${services.prefix}`, "use a /16"),
  ].filter((problem) => problem !== false);
}

/** Each `at` is relative to the cluster. */
function checkAddresses(outline: Outline): Diagnostic[] {
  const { ranges, nfs } = outline.spec;
  const { machines, virtualIp, balancer } = segmentClaims(outline);
  const pods = claim("the pod range", { value: ranges.pods, at: ["ranges", "pods"] });
  const services = claim("the service range", { value: ranges.services, at: ["ranges", "services"] });
  const segment = outline.segment ? claim("the machines' network", outline.segment) : [];
  const server = claim("the NFS server", { value: nfs?.server, at: ["nfs", "server"] });
  const outside = [...segment, ...machines, ...virtualIp, ...balancer, ...server];
  const listed = machines.filter(({ span }) => span.first === span.last);
  const apart: [Claim[], Claim[]][] = [
    [pods, outside],
    [services, [...pods, ...outside]],
    [balancer, [...machines, ...virtualIp, ...server]],
    // The virtual IP may lie in a range that machines take addresses from, since none is given that one.
    [virtualIp, [...listed, ...server]],
  ];
  const overlapping = apart.flatMap(([[own], others]) => {
    const other = own && others.find((one) => meet(own, one));
    if (!own || !other) return [];
    const hint = `set \`${own.at.join(".")}\` to addresses that nothing else uses`;
    return error("kubeadm-addresses", `${own.title} ${own.value} overlaps ${other.title} ${other.value}`, {
      at: own.at,
      hint,
    });
  });
  const astray = [...virtualIp, ...balancer].flatMap((own) =>
    segment
      .filter(({ span }) => own.span.first <= span.first || own.span.last >= span.last)
      .map(({ value }) =>
        error("kubeadm-addresses", `${own.title} ${own.value} is not among the host addresses of ${value}`, {
          at: own.at,
          hint: "it is announced with ARP, so choose spare addresses on the machines' network",
        }),
      ),
  );
  return [...checkSizes(outline), ...overlapping, ...astray];
}

function checkVersion({ spec: { version } }: Outline): Diagnostic[] {
  const at = ["version"];
  if (!versionPattern.test(version)) {
    const example = /^1\.\d+$/.test(version) ? `${version}.0` : exampleVersion;
    const hint = `name the patch too, such as ${example}, so that every node and every run gets the same`;
    return [error("kubeadm-version", `${version} is not a whole Kubernetes version`, { at, hint })];
  }
  if (minorNumberOf(version) < oldestMinor) {
    return [
      error("kubeadm-version", `Kubernetes ${version} is too old`, { at, hint: `use 1.${oldestMinor} or later` }),
    ];
  }
  if (minorNumberOf(version) <= newestKnownMinor) return [];
  const hint = "try it on a spare cluster first: it needs containerd 2, which Debian 12 and 13 lack";
  return [
    warning("kubeadm-version", `Keelyard is written for Kubernetes up to 1.${newestKnownMinor}, not ${version}`, {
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
  const problems = (["cni", "nfs", "loadBalancer"] as const)
    .filter((key) => spec.addons[key] && (spec[key] ?? "none") === "none")
    .map((key) =>
      error("invalid-value", `\`addons.${key}\` sets up a chart that this cluster does not have`, {
        at: ["addons", key],
        hint: `set the cluster's \`${key}\`, or remove this`,
      }),
    );
  if (spec.ssh.agent && spec.ssh.privateKey) {
    const details = { at: ["ssh", "agent"], hint: "remove one" };
    problems.push(error("invalid-value", "`ssh` names both a key and the agent", details));
  }
  return problems;
}

function checkOverrides({ spec, controlPlanes, workers }: Outline): Diagnostic[] {
  const misshapen = checkOverrideShapes(spec);
  return hasErrors(misshapen) ? misshapen : [...misshapen, ...checkOverrideValues(spec, controlPlanes.value + workers)];
}

/** The offline checks that every kubeadm cluster gets, wherever its machines come from. */
export function checkKubeadm(fleet: Fleet, outline: Outline): Diagnostic[] {
  const { name, spec } = outline;
  const own = [checkVersion, checkControlPlanes, checkKeys, checkAddresses, checkOverrides].flatMap((check) =>
    check(outline),
  );
  const network = networkAddons(spec);
  const networkNames = network.map((addon) => addon.name);
  return [
    ...[...own, ...checkNodeKeys(fleet.dir, spec)].map((problem) => ({
      ...problem,
      cluster: name,
      at: ["clusters", name, ...(problem.at ?? [])],
    })),
    ...checkAddons(fleet, name, network),
    ...checkAddons(fleet, name, clusterAddons(spec, { workers: [] }), networkNames),
    ...checkPortable(name, spec.addons),
    ...checkAcmeEmail(name, spec.addons.certManager?.letsEncrypt?.email),
  ];
}

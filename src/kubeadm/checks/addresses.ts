import { parseCidr } from "../../addresses/cidr.ts";
import { type Diagnostic, error } from "../../diagnostics/diagnostic.ts";
import { readSpan, type Span } from "../span.ts";
import type { Outline, Written } from "./outline.ts";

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
export function checkAddresses(outline: Outline): Diagnostic[] {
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
    // Within a range of addresses to give out, the virtual IP is simply left over.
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

import { parse } from "yaml";
import { z } from "zod";
import type { Scene } from "../../frame/emulator.ts";
import { isRegion, machineType, zonesOf } from "../../gcp/catalogue.ts";
import { computeResources } from "../../gcp/compute/store.ts";
import { zones } from "../../gcp/dns/zones.ts";
import { blockOf, holds, overlap, parseBlock } from "../../gcp/ipv4.ts";
import { findProject } from "../../gcp/projects/project.ts";
import { hasTag } from "../tags.ts";
import { Failure } from "./exit.ts";

// After the installer's pkg/types/validation, pkg/types/gcp/validation and pkg/asset/installconfig/gcp.

const range = z.string().refine((cidr) => parseBlock(cidr) !== undefined, "must be an IPv4 network address");
const subdomain = z.string().regex(/^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*\.?$/);
const toggle = z.enum(["Enabled", "Disabled"]).optional();

const machine = z.strictObject({
  type: z.string().default("n2-standard-4"),
  zones: z.array(z.string()).default([]),
  tags: z.array(z.string().regex(/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/)).optional(),
  osDisk: z
    .strictObject({
      diskType: z.enum(["pd-standard", "pd-balanced", "pd-ssd", "hyperdisk-balanced"]).optional(),
      diskSizeGB: z.int().min(16).max(65_536).optional(),
      encryptionKey: z
        .object({ kmsKey: z.object({ name: z.string(), keyRing: z.string(), location: z.string() }) })
        .optional(),
    })
    .optional(),
  secureBoot: toggle,
  confidentialCompute: z
    .enum(["Enabled", "Disabled", "AMDEncryptedVirtualizationNestedPaging", "IntelTrustedDomainExtensions"])
    .optional(),
  onHostMaintenance: z.enum(["Migrate", "Terminate"]).optional(),
});

const pool = z.strictObject({
  name: z.enum(["master", "worker"]),
  architecture: z.enum(["amd64", "arm64"]).optional(),
  hyperthreading: toggle,
  replicas: z.int().min(0).default(3),
  platform: z.strictObject({ gcp: machine.prefault({}) }).prefault({}),
});

const passedOn =
  `additionalTrustBundle additionalTrustBundlePolicy capabilities cpuPartitioningMode featureGates featureSet fips
  imageContentSources imageDigestSources operatorPublishingStrategy sshKey`.split(/\s+/);

const schema = z.strictObject({
  ...Object.fromEntries(passedOn.map((key) => [key, z.unknown().optional()])),
  apiVersion: z.literal("v1"),
  metadata: z.object({ name: subdomain.max(54).regex(/^(?!goog|.*g[o0]{2}gle)[a-z]/) }),
  baseDomain: subdomain,
  publish: z.enum(["External", "Internal"]).default("External"),
  credentialsMode: z.enum(["Mint", "Passthrough", "Manual"]).optional(),
  pullSecret: z.string(),
  proxy: z
    .strictObject({ httpProxy: z.url().optional(), httpsProxy: z.url().optional(), noProxy: z.string().optional() })
    .optional(),
  networking: z.looseObject({
    networkType: z.literal("OVNKubernetes"),
    machineNetwork: z.array(z.strictObject({ cidr: range })).min(1),
    clusterNetwork: z.array(z.strictObject({ cidr: range, hostPrefix: z.int() })).min(1),
    serviceNetwork: z.array(range).length(1),
  }),
  platform: z.strictObject({
    gcp: z.looseObject({
      projectID: z.string(),
      region: z.string().refine(isRegion, "invalid region"),
      network: z.string().optional(),
      networkProjectID: z.string().optional(),
      controlPlaneSubnet: z.string().optional(),
      computeSubnet: z.string().optional(),
      userLabels: z
        .array(
          z.strictObject({
            key: z.string().regex(/^(?!kubernetes-io|openshift-io)[a-z][0-9a-z_-]{0,62}$/),
            value: z.string().regex(/^[0-9a-z_-]{1,63}$/),
          }),
        )
        .max(32)
        .default([]),
      userTags: z
        .array(z.strictObject({ parentID: z.string(), key: z.string(), value: z.string() }))
        .max(50)
        .default([]),
    }),
  }),
  controlPlane: pool,
  compute: z.array(pool).max(1).default([]),
});

export type InstallConfig = z.output<typeof schema>;

function* poolFaults(config: InstallConfig): Generator<string> {
  if (config.controlPlane.replicas === 0)
    yield "controlPlane.replicas: number of control plane replicas must be positive";
  for (const { name, platform } of [config.controlPlane, ...config.compute]) {
    const { type, zones: named, osDisk, confidentialCompute = "Disabled", onHostMaintenance } = platform.gcp;
    const at = `${name === "master" ? "controlPlane" : "compute[0]"}.platform.gcp`;
    const size = machineType(type);
    const least = name === "master" ? 4 : 2;
    if (!size) yield `${at}.type: instance type ${type} not found`;
    else if (size.cpus < least || size.memoryMb < least * 3840)
      yield `${at}.type: ${type} does not meet minimum resource requirements`;
    if (named.some((zone) => !zonesOf(config.platform.gcp.region).includes(zone)))
      yield `${at}.zones: Zone not in configured region`;
    if (name === "master" && osDisk?.diskType === "pd-standard")
      yield `${at}.diskType: pd-standard not compatible with control planes`;
    if (confidentialCompute !== "Disabled" && onHostMaintenance !== "Terminate")
      yield `${at}.onHostMaintenance: must be set to Terminate`;
  }
}

function* networkFaults({ networking }: InstallConfig): Generator<string> {
  const { machineNetwork, clusterNetwork, serviceNetwork } = networking;
  const all = [...[...machineNetwork, ...clusterNetwork].map(({ cidr }) => cidr), ...serviceNetwork];
  for (const [index, cidr] of all.entries()) {
    const clash = [...all.slice(0, index), "100.64.0.0/16", "100.88.0.0/16", "169.254.0.0/17"].find((other) =>
      overlap(blockOf(cidr), blockOf(other)),
    );
    if (clash) yield `networking: ${cidr} must not overlap with ${clash}`;
  }
  if (clusterNetwork.some(({ cidr, hostPrefix }) => hostPrefix < blockOf(cidr).prefix)) {
    yield "networking.clusterNetwork: cluster network host subnetwork prefix must not be larger size than CIDR";
  }
}

function* platformFaults(scene: Scene, config: InstallConfig): Generator<string> {
  const { projectID, region, network, networkProjectID, controlPlaneSubnet, computeSubnet, userTags } =
    config.platform.gcp;
  const enabled = findProject(scene, projectID)?.services ?? [];
  const needed = ["compute", "cloudresourcemanager", "dns", "iam", "iamcredentials", "serviceusage"];
  const off = needed.filter((api) => !enabled.includes(`${api}.googleapis.com`));
  if (off.length > 0)
    yield `platform.gcp.project: the following required services are not enabled in this project: ${off}`;
  if (networkProjectID && !["Passthrough", "Manual"].includes(config.credentialsMode ?? "")) {
    yield "credentialsMode: Manual or Passthrough credentials mode needs to be enabled for a Shared VPC installation";
  }
  if (new Set([network, controlPlaneSubnet, computeSubnet].map((name) => name === undefined)).size > 1) {
    yield "platform.gcp: network, controlPlaneSubnet and computeSubnet must be given together";
  }
  for (const name of network ? [controlPlaneSubnet, computeSubnet] : []) {
    const subnet = computeResources(scene).peek(
      `projects/${networkProjectID ?? projectID}/regions/${region}/subnetworks/${name}`,
    );
    const [start = ""] = String(subnet?.ipCidrRange).split("/");
    if (!String(subnet?.network).endsWith(`/${network}`))
      yield `platform.gcp: could not find subnet ${name} in network ${network}`;
    else if (!config.networking.machineNetwork.some(({ cidr }) => holds(blockOf(cidr), start))) {
      yield `platform.gcp: subnet ${name} CIDR range start ${start} is outside of the specified machine networks`;
    }
  }
  const missing = userTags.find(({ parentID, key, value }) => !hasTag(scene, `${parentID}/${key}/${value}`));
  if (missing) yield `platform.gcp.userTags: ${missing.key}/${missing.value} does not exist`;
}

/** Like the real one, it quotes a pull secret that it refuses. */
function* pullSecretFaults({ pullSecret }: InstallConfig): Generator<string> {
  const entry = z.union([z.object({ auth: z.string() }), z.object({ credsStore: z.string() })]);
  try {
    const { auths } = z.object({ auths: z.record(z.string(), entry) }).parse(JSON.parse(pullSecret));
    if (Object.keys(auths).length > 0) return;
  } catch {}
  yield `pullSecret: Invalid value: ${JSON.stringify(pullSecret)}: auths required`;
}

export function publicZoneOf(scene: Scene, { platform, baseDomain }: InstallConfig): string | undefined {
  const own = zones(scene).list(`projects/${platform.gcp.projectID}/`);
  return own.find(({ dnsName, visibility }) => visibility === "public" && dnsName === baseDomain.replace(/\.?$/, "."))
    ?.name;
}

export function loadInstallConfig(scene: Scene, text: string | undefined): InstallConfig {
  const refusal = (why: string): Failure =>
    new Failure(3, `failed to create install config: invalid "install-config.yaml" file: ${why}`);
  let content: unknown;
  try {
    content = parse(text ?? "", { version: "1.1" });
  } catch {
    throw refusal("it is not YAML");
  }
  const { data, error } = schema.safeParse(content);
  if (!data) throw refusal(error.issues.map(({ path, message }) => `${path.join(".")}: ${message}`).join(", "));
  const faults = [
    ...pullSecretFaults(data),
    ...poolFaults(data),
    ...networkFaults(data),
    ...platformFaults(scene, data),
  ];
  if (faults.length > 0) throw refusal(faults.join(", "));
  return data;
}

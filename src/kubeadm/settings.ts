import { z } from "zod";
import { portableAddons, releaseKeys } from "../addons/schema.ts";
import { addressField, cidrField } from "../addresses/cidr.ts";
import { duration, freeform, mebibyte, secret, size, version } from "../spec/fields.ts";
import { machinePath, type NodeSettings, nodeKey, publicKey } from "./node/schema.ts";
import { spanField } from "./span.ts";
import { exampleVersion } from "./versions.ts";

export const versionPattern = /^1\.\d+\.\d+$/;

export const defaultRanges = { pods: "10.244.0.0/16", services: "10.96.0.0/12" };

const dnsName = /^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$/i;

export const hostAddress = z.string().regex(dnsName, "must be an IPv4 address or a DNS name");
export const nodeName = z
  .string()
  .max(63)
  .regex(new RegExp(dnsName.source), "must be a DNS name in lower case, such as worker-1");
export const hostKey = z
  .string()
  .regex(/^SHA256:[A-Za-z0-9+/]{43}$/, "must be a fingerprint as `ssh-keygen -l` prints it: SHA256:...");

const port = z.int().min(1).max(65_535);
const userName = z.string().regex(/^[\w][\w.@-]*$/, "must be a user name");
const url = z
  .string()
  .refine(
    (text) => /^https?:\/\/[^\s@/]+(\/\S*)?$/.test(text) && URL.canParse(text),
    "must be an http or https URL without a password, such as https://mirror.example.com/path",
  );
const registry = z
  .string()
  .regex(
    /^[a-z0-9.-]+(:\d+)?(\/[a-z0-9._-]+)*$/,
    "must be a registry without a scheme, such as images.example.com/k8s",
  );

const ssh = z.strictObject({
  user: userName.default("root").describe("The user to sign in as."),
  port: port.default(22).describe("The port of sshd."),
  privateKey: secret
    .optional()
    .describe(
      "The key to sign in with. Without it or `agent`, Keelyard makes one for its VMs and keeps it in the state.",
    ),
  passphrase: secret.optional().describe("The passphrase of `privateKey`."),
  agent: z.boolean().optional().describe("Use the agent at SSH_AUTH_SOCK. The default on `hosts` without a key."),
  sudo: z.boolean().optional().describe("Become root with sudo. The default for every user but root."),
  sudoPassword: secret.optional().describe("The password, where sudo asks for one."),
  authorizedKeys: z
    .array(publicKey)
    .default([])
    .describe("Further public keys that may sign in as `user` on every machine, each as its .pub file has it."),
  bastion: z
    .strictObject({
      host: hostAddress.describe("Its address."),
      port: port.default(22).describe("The port of its sshd."),
      user: userName.optional().describe("Its user, if not `ssh.user`."),
      privateKey: secret.optional().describe("Its key, if not the machines' own."),
      hostKey: hostKey.optional().describe("The fingerprint to expect, in place of the one seen first."),
    })
    .optional()
    .describe("A jump host through which the machines are reached."),
});

const mirrors = z.strictObject({
  packages: z
    .strictObject({
      url: url
        .optional()
        .describe("A flat apt repository with kubeadm, kubelet and kubectl. `{minor}` stands for 1.37."),
      key: url.optional().describe("Where its signing key is. The default is Release.key in the repository."),
    })
    .optional()
    .describe("Replaces the Kubernetes project's package repository, or only its key."),
  images: registry.optional().describe("Replaces registry.k8s.io for the control plane's images."),
  registries: z
    .record(z.string().regex(/^[a-z0-9][a-z0-9.-]*(:\d+)?$/, "must be a registry's host, such as ghcr.io"), url)
    .default({})
    .describe("A pull-through mirror for each registry, such as `ghcr.io: https://cache.example.com`."),
});

const overrides = z.strictObject({
  kubeadm: z
    .strictObject({
      cluster: freeform.optional().describe("Merged over the ClusterConfiguration."),
      init: freeform.optional().describe("Merged over the InitConfiguration."),
      join: freeform.optional().describe("Merged over each JoinConfiguration."),
      kubelet: freeform.optional().describe("Merged over the KubeletConfiguration."),
      kubeProxy: freeform.optional().describe("Merged over the KubeProxyConfiguration."),
    })
    .default({})
    .describe("Changes to kubeadm's v1beta4 documents."),
  containerd: freeform.optional().describe("Merged over containerd's config.toml, in its version 2 layout."),
  kubeVip: z
    .strictObject({
      image: z.string().min(1).optional().describe("Its image, with a tag."),
      env: freeform.optional().describe("Merged over its environment, such as `vip_interface`."),
    })
    .optional()
    .describe("Changes to kube-vip's static pod."),
});

const proxy = z.strictObject({
  url: z
    .string()
    .regex(
      /^https?:\/\/[a-z0-9.-]+(:\d{1,5})?\/?$/i,
      "must be a proxy's URL without a password, such as http://proxy.example.com:3128",
    )
    .describe("Its address. It serves both http and https."),
  noProxy: z
    .array(z.string().regex(/^\.?[a-z0-9][a-z0-9.-]*(\/\d{1,2})?$/i, "must be a host, a .domain or a CIDR range"))
    .default([])
    .describe("What else to reach directly, beside private addresses and the cluster's own."),
});

export const defaultAuditBytes = 500 * mebibyte;

const auditLog = z.union([
  z.boolean(),
  z.strictObject({
    maxSize: size
      .refine((bytes) => bytes >= 5 * mebibyte, "must be at least 5M")
      .describe("The most that a control plane keeps. The default is 500M."),
  }),
]);

const oneLine = z.string().regex(/^[^\s\0]([^\n\r\0]*[^\s\0])?$/, "must be text on one line");

const oidc = z.strictObject({
  issuer: z
    .string()
    .regex(/^https:\/\/[^\s@?#]+$/, "must be an https URL, such as https://login.example.com")
    .describe("The provider's URL, exactly as the `iss` of its tokens has it."),
  clientId: oneLine.describe("The client that the tokens are for."),
  usernameClaim: oneLine.default("email").describe("The claim that names the user."),
  groupsClaim: oneLine.default("groups").describe("The claim that lists the user's groups."),
  prefix: oneLine.default("oidc:").describe("What goes before each user's and group's name in RBAC."),
  caFile: machinePath
    .optional()
    .describe("The path on the control planes of the provider's authority. `node.files` delivers it."),
  adminGroups: z.array(oneLine).default([]).describe("The provider's groups that get the role cluster-admin."),
});

/** The keys of a kubeadm cluster that do not depend on where its machines come from. */
const settingsKeys = {
  version: version.describe(`The Kubernetes version, with its patch, such as ${exampleVersion}. Raise it to upgrade.`),
  ssh: ssh.prefault({}).describe("How Keelyard reaches the machines."),
  cni: z.enum(["flannel", "cilium", "none"]).default("flannel").describe("The pod network."),
  ranges: z
    .strictObject({
      pods: cidrField.default(defaultRanges.pods).describe("The pods' addresses; each node takes a /24."),
      services: cidrField.default(defaultRanges.services).describe("The Services' addresses."),
    })
    .prefault({})
    .describe("The cluster's own ranges. They cannot change later."),
  node: nodeKey.describe("Files, packages and sysctls of every node."),
  proxy: proxy.optional().describe("An HTTP proxy for apt, containerd and the API server."),
  encryptSecrets: z.boolean().optional().describe("Encrypt Secrets in etcd. The default for a new cluster is true."),
  auditLog: auditLog
    .optional()
    .describe("Keep an audit log on each control plane: true, false or a map. The default for a new cluster is true."),
  oidc: oidc.optional().describe("Lets people sign in to the API through an OpenID Connect provider."),
  mirrors: mirrors.prefault({}).describe("Where packages and images come from."),
  overrides: overrides.prefault({}).describe("Settings that Keelyard has no key for."),
  loadBalancer: z
    .strictObject({ range: spanField.describe("Spare addresses on the nodes' segment: FIRST-LAST or a CIDR.") })
    .optional()
    .describe("Gives Services of type LoadBalancer an address, through MetalLB."),
  backups: z
    .strictObject({
      schedule: z
        .string()
        .regex(/^[\w*,./:~+ -]+$/, "must be a systemd calendar expression, such as daily or *-*-* 03:00")
        .describe("When, as a systemd calendar expression such as `daily` or `*-*-* 03:00`."),
      keep: z.int().min(1).default(7).describe("How many backups each control plane keeps."),
    })
    .optional()
    .describe("Scheduled backups on the control planes."),
  upgrade: z
    .strictObject({ batch: z.int().min(1).default(1).describe("How many workers are upgraded at once.") })
    .prefault({})
    .describe("How a new version is rolled out."),
  drain: z
    .strictObject({
      force: z.boolean().default(false).describe("Also delete pods that no controller would bring back."),
    })
    .prefault({})
    .describe("How nodes are emptied. Disruption budgets always hold."),
  timeouts: z
    .strictObject({
      connect: duration.prefault("30s").describe("For SSH to answer on a machine that should be running."),
      boot: duration.prefault("10m").describe("For a machine that was just started, and for its apt locks."),
      drain: duration.prefault("10m").describe("For a node's pods to be evicted."),
      ready: duration.prefault("10m").describe("For a node or a control plane to be healthy."),
    })
    .prefault({})
    .describe("How long to wait."),
};

export type Settings = z.output<z.ZodObject<typeof settingsKeys>>;

const labelKey = z
  .string()
  .regex(/^([a-z0-9]([a-z0-9.-]{0,251}[a-z0-9])?\/)?[A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?$/, "must be a label key");
const labelValue = z
  .string()
  .regex(/^([A-Za-z0-9]([\w.-]{0,61}[A-Za-z0-9])?)?$/, "must be at most 63 letters, digits, '-', '_' or '.'");

/** Keys of `controlPlane`. */
export const controlPlaneKeys = {
  labels: z.record(labelKey, labelValue).default({}).describe("Labels of the control planes' Nodes."),
  node: nodeKey.describe("Files, packages and sysctls of the control planes, beside the cluster's."),
  virtualIp: addressField
    .optional()
    .describe("A spare address on the nodes' segment, which kube-vip holds for the API."),
  endpoint: z
    .string()
    .regex(/^[a-z0-9]([a-z0-9.-]*[a-z0-9])?(:\d{1,5})?$/i, "must be HOST or HOST:PORT")
    .optional()
    .describe("Your own load balancer in front of the API servers, in place of kube-vip. The default port is 6443."),
};

const taint = z.strictObject({
  key: labelKey.describe("Its key."),
  value: labelValue.optional().describe("Its value."),
  effect: z.enum(["NoSchedule", "PreferNoSchedule", "NoExecute"]).describe("What it does to pods."),
});

export type Taint = z.output<typeof taint>;

/** Keys of each entry of `nodePools`. */
export const poolKeys = {
  labels: z.record(labelKey, labelValue).default({}).describe("Labels of the pool's nodes."),
  taints: z.array(taint).default([]).describe("Taints of the pool's nodes."),
  node: nodeKey.describe("Files, packages and sysctls of the pool's nodes, beside the cluster's."),
};

/** Keys of `nfs`. A platform adds those that describe a server for Keelyard to set up. */
export const nfsKeys = {
  server: hostAddress.optional().describe("An NFS server that exists already; Keelyard does not sign in to it."),
  path: z
    .string()
    .regex(/^(\/(?!\.\.?(\/|$))[\w.-]+)+$|^\/$/, "must be an absolute path of letters, digits, '-', '_' and '.'")
    .default("/srv/nfs")
    .describe("The exported folder."),
  storageClass: nodeName.default("nfs").describe("The name of the default StorageClass."),
  reclaimPolicy: z.enum(["Delete", "Retain"]).default("Delete").describe("What becomes of a released volume."),
  blockPods: z
    .boolean()
    .optional()
    .describe("Keep pods from reaching the server themselves. The default for new storage is true."),
};

export type NfsSettings = z.output<z.ZodObject<typeof nfsKeys>>;

const chart = z.strictObject(releaseKeys).optional();

/** The keys that a cluster has on every platform that runs kubeadm. */
export const kubeadmKeys = {
  ...settingsKeys,
  addons: portableAddons
    .unwrap()
    .extend({
      cni: chart.describe("The version, mirror and values of the chart that `cni` installs."),
      nfs: chart.describe("The version, mirror and values of csi-driver-nfs, which `nfs` installs."),
      loadBalancer: chart.describe("The version, mirror and values of MetalLB, which `loadBalancer` installs."),
    })
    .prefault({})
    .describe("What runs on the cluster."),
};

/** What the clusters of every kubeadm platform have in common, once parsed. */
export interface KubeadmSpec extends Settings {
  addons: z.output<typeof kubeadmKeys.addons>;
  controlPlane: { endpoint?: string; virtualIp?: string; node?: NodeSettings };
  nodePools: Record<string, { node?: NodeSettings }>;
  nfs?: NfsSettings;
}

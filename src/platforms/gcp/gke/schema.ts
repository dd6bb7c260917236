import { z } from "zod";
import { clusterKeys, version } from "../../../spec/fields.ts";
import { gcpLabels, gcpName, overridesOf, zone } from "../schema.ts";
import { gkeAddons } from "./addons/schema.ts";
import { gkePool, maxPodsPerNode } from "./pool-schema.ts";

const privateNodes = z.strictObject({
  controlPlaneCidr: z
    .string()
    .trim()
    .optional()
    .describe("A /28 for the control plane. Changing it replaces the cluster."),
  publicEndpoint: z.boolean().default(true).describe("Whether the control plane keeps its public address."),
});

const maintenance = z.strictObject({
  start: z
    .string()
    .regex(/^([01]\d|2[0-3]):[0-5]\d$/, "must be a time of day, such as 03:00")
    .describe("When the window opens, in UTC."),
  hours: z.number().int().min(4).max(24).default(4).describe("How long it stays open."),
  days: z
    .array(z.enum(["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]))
    .min(1)
    .optional()
    .describe("The days on which it opens. Defaults to every day."),
});

const accountName = gcpName(30, 6);

const nodeAccount = z.strictObject({
  name: accountName.optional().describe("Its id. Defaults to one derived from the fleet, or from the cluster."),
  shared: z.boolean().default(true).describe("Without a name: one account for the fleet, or one per cluster."),
  roles: z
    .array(z.string().regex(/^((projects|organizations)\/[^/]+\/)?roles\/[\w.]+$/, "must be a role, such as roles/x.y"))
    .default([])
    .describe("Project roles besides roles/container.defaultNodeServiceAccount."),
  overrides: overridesOf("google_service_account"),
});

export const gkeCluster = z.strictObject({
  ...clusterKeys("gke"),
  location: z
    .string()
    .regex(/^[a-z]+(-[a-z]+)+\d+(-[a-z])?$/, "must be a zone or a region, such as us-central1-a or us-central1")
    .optional()
    .describe("A zone for a zonal cluster, or a region for a regional one. Defaults to gcp.region."),
  zones: z.array(zone).min(1).optional().describe("Every zone that nodes run in. A region means three by default."),
  network: z.string().optional().describe("A network in which the cluster gets a subnet of its own."),
  subnet: z.string().optional().describe("A subnet under `networks`, which other clusters may share."),
  channel: z.enum(["rapid", "regular", "stable", "extended"]).default("regular").describe("The release channel."),
  version: version.optional().describe("The lowest version of the control plane, such as 1.35. GKE upgrades past it."),
  maintenance: maintenance.optional().describe("When GKE may upgrade the cluster."),
  private: z
    .union([z.boolean(), privateNodes])
    .default(false)
    .transform((value): z.output<typeof privateNodes> | undefined =>
      typeof value === "object" ? value : value ? { publicEndpoint: true } : undefined,
    )
    .describe("Give nodes no public address. They reach the internet through Cloud NAT."),
  dnsEndpoint: z
    .boolean()
    .default(false)
    .describe("Reach the control plane by its DNS name, from anywhere, with IAM as the gate."),
  authorizedNetworks: z
    .union([z.array(z.string().trim()), z.record(z.string(), z.string().trim())])
    .optional()
    .describe("The only ranges that may reach the control plane's addresses: a list, or a map by name."),
  workloadIdentity: z.boolean().default(true).describe("Let pods act as IAM principals, without keys."),
  labels: gcpLabels.default({}).describe("Google Cloud labels of the cluster."),
  maxPodsPerNode: maxPodsPerNode.default(110).describe("It sets each node's share of the pod range."),
  sshKey: z
    .string()
    .trim()
    .regex(/^([a-z_][-\w.]*:)?(ssh|ecdsa|sk)-\S+ [A-Za-z0-9+/=]+( .*)?$/, "must be one public key, or USER:KEY")
    .optional()
    .describe(
      "A public key that may log in to the nodes, as `keelyard` or as USER:KEY. Changing it replaces the pools.",
    ),
  serviceAccount: z
    .union([
      z
        .string()
        .refine(
          (text) => accountName.safeParse(text).success || /^[^@\s]+@[^@\s]+\.gserviceaccount\.com$/.test(text),
          "must be an existing account's email, or an id of 6 to 30 lower-case letters, digits and dashes",
        ),
      nodeAccount,
    ])
    .prefault({})
    .describe("The nodes' account: the id of one to create, the email of one that exists, or its settings."),
  nodePools: z.record(gcpName(40), gkePool).describe("The node pools, by name."),
  addons: gkeAddons,
  overrides: overridesOf("google_container_cluster"),
});

export type GkeSpec = z.output<typeof gkeCluster>;

import { z } from "zod";
import { gibibyte, size } from "../../../spec/fields.ts";
import { gcpName, zone } from "../schema.ts";

export const machineType = z
  .string()
  .regex(/^[a-z][a-z0-9]*(-[a-z0-9]+)+$/, "must be a machine type, such as n2-standard-4");

export const image = z
  .string()
  .regex(/^projects\/[^/\s]+\/global\/images\/[-a-z0-9]+$/, "must have the form projects/PROJECT/global/images/NAME");

const rootVolume = z.strictObject({
  type: z
    .enum(["pd-standard", "pd-balanced", "pd-ssd", "hyperdisk-balanced"])
    .optional()
    .describe("Defaults to pd-ssd, or hyperdisk-balanced for machines that take nothing else."),
  size: size
    .refine((bytes) => bytes % gibibyte === 0, "must be a whole number of G")
    .prefault("128G")
    .describe("From 16G to 64T. OpenShift needs 100G."),
  kmsKey: z
    .string()
    .regex(
      /^projects\/[^/\s]+\/locations\/[-a-z0-9]+\/keyRings\/[-\w]+\/cryptoKeys\/[-\w]+$/,
      "must have the form projects/PROJECT/locations/LOCATION/keyRings/RING/cryptoKeys/KEY",
    )
    .optional()
    .describe("The Cloud KMS key that encrypts it."),
});

const machineKeys = {
  machineType: machineType.default("n2-standard-4").describe("The Compute Engine machine type."),
  zones: z.array(zone).min(1).optional().describe("Used in rotation. Defaults to the region's first three."),
  subnet: gcpName(63).optional().describe("A subnet under `networks`. Without one the cluster gets a VPC of its own."),
  rootVolume: rootVolume.prefault({}).describe("Each machine's boot disk."),
  image: image.optional().describe("The boot image, where it differs from the cluster's."),
  secureBoot: z.boolean().default(false).describe("Boot only signed software."),
  confidentialCompute: z
    .union([z.boolean(), z.enum(["SEV", "SEV-SNP", "TDX"])])
    .default(false)
    .transform((value): "SEV" | "SEV-SNP" | "TDX" | undefined => (value === true ? "SEV" : value || undefined))
    .describe("Encrypt memory: true (which is SEV), SEV, SEV-SNP or TDX."),
  onHostMaintenance: z
    .enum(["Migrate", "Terminate"])
    .optional()
    .describe("Defaults to Migrate, or Terminate with confidentialCompute."),
  networkTags: z.array(gcpName(63)).max(62).default([]).describe("Further network tags, for your own firewall rules."),
};

export const controlPlane = z.strictObject({
  count: z.number().int().min(0).max(99).default(3).describe("3, or 1 for a single-node cluster."),
  schedulable: z.boolean().optional().describe("Run workloads here too. Defaults to true only without workers."),
  ...machineKeys,
});

export const workerPool = z.strictObject({
  count: z.number().int().min(0).max(2000).default(3).describe("How many machines it has, in all its zones."),
  ...machineKeys,
});

export type PoolSpec = z.output<typeof workerPool>;

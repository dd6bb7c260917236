import { z } from "zod";
import { certManager, isPublic, kubeName, ownAddonKeys, releaseKeys, traefik } from "../../../../addons/schema.ts";
import { gcpName } from "../../schema.ts";

const accountId = gcpName(30, 6);

const externalDns = z.strictObject({
  zone: z.string().describe("The zone under `dnsZones` that it writes to."),
  serviceAccount: kubeName().default("external-dns").describe("Its Kubernetes service account."),
  googleAccount: z
    .string()
    .refine(
      (text) => accountId.safeParse(text).success || /^[^@\s/]+@[^@\s/]+\.iam\.gserviceaccount\.com$/.test(text),
      "must be an existing account's email, or an id of 6 to 30 lower-case letters, digits and dashes",
    )
    .optional()
    .describe("A Google account to act as: the id of one to create, or the email of one that exists. None is needed."),
  policy: z
    .enum(["sync", "upsert-only"])
    .optional()
    .describe("Whether it deletes its records too. Defaults to sync, or to upsert-only with a Gateway."),
  ...releaseKeys,
});

export type ExternalDnsSettings = z.output<typeof externalDns>;

const gateway = z.strictObject({
  type: z.literal("gateway").describe("A Gateway on Google's Application Load Balancer."),
  public: isPublic,
  namespace: kubeName().default("gateway").describe("The namespace of the Gateway, which is named gateway."),
  hostnames: z
    .array(
      z
        .string()
        .regex(
          /^(\*\.)?([a-z0-9]([-a-z0-9]*[a-z0-9])?\.)+[a-z][-a-z0-9]*$/,
          "must be a host name, such as *.apps.example.com",
        ),
    )
    .default([])
    .describe("Serve HTTPS, with a certificate from cert-manager for these names."),
  issuer: z.string().min(1).default("letsencrypt-production").describe("The ClusterIssuer of that certificate."),
  timeout: releaseKeys.timeout,
  takeOver: releaseKeys.takeOver.describe("Take over a Gateway of that name that Keelyard did not make."),
  ignoreDrift: releaseKeys.ignoreDrift,
});

export type GatewaySettings = z.output<typeof gateway>;

const gkeIngress = z.strictObject({
  type: z.literal("gke").describe("GKE's own Ingress class. Keelyard reserves the address, and installs nothing."),
  public: isPublic,
});

export const gkeAddons = z
  .strictObject({
    ingress: z
      .discriminatedUnion("type", [traefik, gateway, gkeIngress])
      .optional()
      .describe("What takes HTTP traffic into the cluster, at a reserved address."),
    externalDns: externalDns.optional().describe("external-dns, which keeps the DNS records of Ingresses and routes."),
    certManager: certManager
      .extend({ zone: z.string().optional().describe("A zone to use DNS-01 in, even behind a public ingress.") })
      .optional()
      .describe("cert-manager."),
    ...ownAddonKeys,
  })
  .prefault({})
  .describe("What runs on the cluster.");

export type GkeAddons = z.output<typeof gkeAddons>;
export type Ingress = NonNullable<GkeAddons["ingress"]>;

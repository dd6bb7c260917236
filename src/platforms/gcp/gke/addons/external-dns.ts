import { pinnedRelease, type Release } from "../../../../addons/addon.ts";
import { txtPrefix, txtWildcard } from "../../dns/ownership.ts";
import type { Zone } from "../../dns/zones.ts";
import type { ExternalDnsSettings } from "./schema.ts";

export const externalDnsName = "external-dns";

export interface ExternalDnsContext {
  zone: Zone;
  ownerId: string;
  /** The cluster's project, where a Google account without an email is made. */
  project: string;
  /** The add-on that makes the Gateway, if there is one. */
  gateway: string | undefined;
}

export function accountEmail(account: string, project: string): string {
  return account.includes("@") ? account : `${account}@${project}.iam.gserviceaccount.com`;
}

export function externalDnsRelease(settings: ExternalDnsSettings, context: ExternalDnsContext): Release {
  const { zone, gateway, project } = context;
  const { serviceAccount: name, googleAccount } = settings;
  const annotations = googleAccount && { "iam.gke.io/gcp-service-account": accountEmail(googleAccount, project) };
  return pinnedRelease(
    {
      name: externalDnsName,
      at: ["addons", "externalDns"],
      repository: "https://kubernetes-sigs.github.io/external-dns",
      version: "1.21.1",
      // It does not start while a source's CRD is missing, and GKE adds the Gateway's some minutes late.
      needs: gateway ? [gateway] : [],
      values: {
        provider: { name: "google" },
        serviceAccount: { name, annotations },
        sources: ["service", "ingress", ...(gateway ? ["gateway-httproute"] : [])],
        // A Gateway that is unhealthy for a moment has no routes, and `sync` would delete their records.
        policy: settings.policy ?? (gateway ? "upsert-only" : "sync"),
        domainFilters: [zone.domain],
        txtOwnerId: context.ownerId,
        txtPrefix,
        // A map, so that the user's own arguments merge with these.
        extraArgs: {
          "google-project": zone.project,
          "google-zone-visibility": zone.private ? "private" : "public",
          "zone-id-filter": zone.name,
          "txt-wildcard-replacement": txtWildcard,
        },
      },
    },
    settings,
  );
}

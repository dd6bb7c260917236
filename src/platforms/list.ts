import { gkePlatform, gkeTenant } from "./gcp/gke/platform.ts";
import { openshiftPlatform, openshiftTenant } from "./gcp/openshift/platform.ts";
import { gcpPlatform } from "./gcp/platform.ts";
import { hostsPlatform } from "./hosts/platform.ts";
import type { Platform } from "./platform.ts";
import { proxmoxPlatform } from "./proxmox/platform.ts";

export const platforms: readonly Platform[] = [
  // The platforms on Google Cloud are its tenants too.
  gcpPlatform([gkeTenant, openshiftTenant]),
  gkePlatform,
  hostsPlatform,
  proxmoxPlatform,
  openshiftPlatform,
];

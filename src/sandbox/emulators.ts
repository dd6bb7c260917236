import type { Emulator } from "./frame/emulator.ts";
import { gcpEmulator } from "./gcp/emulator.ts";
import type { GcpSeed } from "./gcp/seed-schema.ts";
import { type OpenshiftSeed, openshiftAdditions, openshiftEmulator } from "./openshift/emulator.ts";
import { proxmoxEmulator } from "./proxmox/emulator.ts";
import type { ProxmoxSeed } from "./proxmox/seed.ts";

/** What a fleet file expects to exist already. Each part is added only if it is absent. */
export interface SandboxSeed {
  gcp?: GcpSeed;
  proxmox?: ProxmoxSeed;
  openshift?: OpenshiftSeed;
}

/** GCP comes last, because Cloud Storage answers for any `/BUCKET/OBJECT`. */
export const emulators: Emulator[] = [proxmoxEmulator, openshiftEmulator, gcpEmulator(openshiftAdditions)];

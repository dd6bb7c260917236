import { loopbackIdentity } from "../frame/certificate.ts";
import type { Emulator } from "../frame/emulator.ts";
import { cloneEndpoint, cloneTask } from "./clone.ts";
import { clusterEndpoints } from "./cluster.ts";
import { configEndpoints, configTask } from "./configure.ts";
import { controls } from "./controls.ts";
import { diskEndpoints, migrateTask, moveTask, resizeTask } from "./disks.ts";
import { type Endpoint, routeOf } from "./endpoint.ts";
import { pveError } from "./errors.ts";
import { agentEndpoint } from "./guest.ts";
import { powerEndpoints, powerEvents } from "./power.ts";
import { plantSeed } from "./seed.ts";
import { taskEndpoints } from "./tasks.ts";

export const endpoints: Endpoint[] = [
  ...clusterEndpoints,
  ...taskEndpoints,
  cloneEndpoint,
  ...configEndpoints,
  ...diskEndpoints,
  ...powerEndpoints,
  agentEndpoint,
];

export const proxmoxEmulator: Emulator = {
  name: "proxmox",
  routes: endpoints.map(routeOf),
  controls,
  events: [cloneTask, configTask, resizeTask, moveTask, migrateTask, ...powerEvents],
  refusal: pveError,
  tls: loopbackIdentity,
  env: (url) => ({
    KEELYARD_PROXMOX_ENDPOINT: url.replace("http:", "https:"),
    KEELYARD_PROXMOX_FINGERPRINT: loopbackIdentity().fingerprint,
  }),
  seed: plantSeed,
};

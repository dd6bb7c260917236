import { z } from "zod";
import type { Emulator } from "../frame/emulator.ts";
import { googleError, lastPart } from "../gcp/api.ts";
import { type Collection, computeResources, insertResource, parsePath } from "../gcp/compute/store.ts";
import type { GcpAdditions } from "../gcp/emulator.ts";
import { signedDownload } from "./boot.ts";
import { installerRoutes } from "./installer/routes.ts";
import { instanceGroups } from "./instance-groups.ts";
import { disks, images, instances } from "./instances.ts";
import { backendServices, forwardingRules, targetPools } from "./load-balancers.ts";
import { addTag, tags } from "./tags.ts";

const seedSchema = z.strictObject({
  /** Such as `projects/P/global/images/NAME`. */
  images: z.array(z.string().regex(/^projects\/[^/]+\/global\/images\/[^/]+$/)).default([]),
  tags: z.array(z.strictObject({ parent: z.string(), key: z.string(), value: z.string() })).default([]),
});

export type OpenshiftSeed = z.input<typeof seedSchema>;

/** The parts of GCP that only OpenShift uses. */
export const openshiftAdditions: GcpAdditions = {
  services: [tags],
  collections: [
    instances,
    disks,
    images,
    instanceGroups,
    backendServices,
    targetPools,
    forwardingRules,
  ] as Collection[],
};

/** The routes that need no token: the stand-in installer, and a signed URL. */
export const openshiftEmulator: Emulator = {
  name: "openshift",
  routes: [...installerRoutes, signedDownload],
  refusal: googleError,
  env: (url) => ({ KEELYARD_INSTALLER_ENDPOINT: `${url}/openshift-install/` }),
  seed(scene, seed): void {
    const given = seedSchema.parse(seed);
    for (const { parent, key, value } of given.tags) addTag(scene, parent, key, value);
    for (const path of given.images) {
      if (!computeResources(scene).has(path))
        insertResource(scene, parsePath(path).scope, "images", { name: lastPart(path) });
    }
  },
};

import { z } from "zod";
import { portableAddons, releaseKeys } from "../addons/schema.ts";
import { settingsKeys } from "./settings.ts";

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

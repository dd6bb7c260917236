import { ownAddons } from "../../../../addons/addon.ts";
import { checkAddons } from "../../../../addons/check.ts";
import type { Diagnostic } from "../../../../diagnostics/diagnostic.ts";
import { clustersOf, type Fleet } from "../../../../spec/fleet.ts";
import { checkLocation } from "../../network/locations.ts";
import { regionOfCluster } from "../groups.ts";
import { openshiftCluster } from "../schema.ts";
import { checkInputs } from "./inputs.ts";
import { checkMachines } from "./machines.ts";
import { checkNames } from "./names.ts";
import { checkNetwork } from "./network.ts";
import { checkRanges } from "./ranges.ts";

export function checkOpenshift(fleet: Fleet): Diagnostic[] {
  return clustersOf(fleet, openshiftCluster).flatMap((cluster) => {
    const { name, spec } = cluster;
    const region = regionOfCluster(fleet, cluster);
    return [
      ...checkNames(fleet, cluster),
      ...(spec.region ? checkLocation(spec.region, ["clusters", name, "region"]) : []),
      ...checkRanges(cluster),
      ...checkNetwork(fleet, cluster),
      // Without the `gcp` section there is no region, and that is reported already.
      ...(region ? checkMachines(cluster, region) : []),
      ...checkInputs(fleet, cluster),
      ...checkAddons(fleet, name, ownAddons(spec.addons)),
    ].map((diagnostic) => ({ cluster: name, ...diagnostic }));
  });
}

import { digestOfData } from "../../../../base/digest.ts";
import type { Blueprint, Machine } from "../blueprint.ts";
import type { Files } from "../installer/assets.ts";
import type { OpenshiftSpec } from "../schema.ts";

type Digests = Record<string, string>;

function digests(values: Record<string, unknown>): Digests {
  return Object.fromEntries(
    Object.entries(values).map(([key, value]) => [key, digestOfData(value ?? null).slice(0, 16)]),
  );
}

/** The settings that only a new machine can get. */
export function buildOf({ networkTags: _, ...build }: Machine): Omit<Machine, "networkTags"> {
  return build;
}

/** What no running cluster can change, by the key that sets it. */
export function fixedSettings(blueprint: Blueprint): Digests {
  const { project, region, baseDomain, publish, network, masters, clusterNetworks, serviceNetworks } = blueprint;
  return digests({
    "gcp.project": project,
    region,
    baseDomain,
    publish,
    machineNetworks: network ? undefined : blueprint.machineNetworks[0],
    clusterNetworks,
    serviceNetworks,
    "controlPlane.count": masters.length,
    "controlPlane.zones": masters.length === 0 ? undefined : [...new Set(masters.map(({ zone }) => zone))],
    "controlPlane.subnet": network && [network.project, network.name, network.controlPlaneSubnet],
  });
}

/** What only the install reads, and the cluster itself takes over from then on. */
export function installTimeSettings(blueprint: Blueprint, spec: OpenshiftSpec, manifests: Files): Digests {
  const [master] = blueprint.masters;
  return digests({
    // The image is left out: it is raised for new workers as the cluster is upgraded.
    controlPlane: [
      master && { ...buildOf(master), zone: undefined, subnet: undefined, image: undefined },
      spec.controlPlane.schedulable,
    ],
    "credentials.mode": spec.credentials.mode,
    installConfig: spec.installConfig,
    manifests,
    sshKey: spec.sshKey,
    tags: blueprint.tags,
  });
}

/** What matters only until the cluster has come up. A secret that could not be read is left out. */
export function bootSettings(blueprint: Blueprint, spec: OpenshiftSpec, secrets?: { pullSecret: string }): Digests {
  return digests({
    version: spec.version,
    image: blueprint.bootstrap.image,
    "bootstrap.machineType": spec.bootstrap.machineType,
    ...(secrets && { pullSecret: secrets.pullSecret }),
  });
}

export function changedKeys(recorded: Digests, wanted: Digests): string[] {
  return Object.keys(wanted).filter((key) => key in recorded && recorded[key] !== wanted[key]);
}

import { isMap } from "../../../../base/json.ts";
import { type Diagnostic, error, type Path } from "../../../../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../../../../diagnostics/failure.ts";
import type { Fleet } from "../../../../spec/fleet.ts";
import type { OpenshiftCluster } from "../groups.ts";
import { readOwnManifests } from "../installer/manifests.ts";

/** What install-config.yaml must agree on with the infrastructure, and the cluster's key that sets it. */
const derived: Record<string, string> = {
  apiVersion: "",
  "metadata.name": "the cluster's name",
  baseDomain: "baseDomain",
  publish: "publish",
  pullSecret: "pullSecret",
  credentialsMode: "credentials.mode",
  "networking.machineNetwork": "machineNetworks",
  "networking.clusterNetwork": "clusterNetworks",
  "networking.serviceNetwork": "serviceNetworks",
  "controlPlane.replicas": "controlPlane.count",
  "controlPlane.platform": "controlPlane",
  "platform.gcp.projectID": "gcp.project",
  "platform.gcp.region": "region",
  "platform.gcp.network": "controlPlane.subnet",
  "platform.gcp.networkProjectID": "the network's project",
  "platform.gcp.controlPlaneSubnet": "controlPlane.subnet",
  "platform.gcp.computeSubnet": "a pool's subnet",
  compute: "nodePools",
};

/** Whether merging `value` would change what is at this path. */
function reaches(value: unknown, [key, ...rest]: string[]): boolean {
  if (key === undefined || !isMap(value)) return true;
  return Object.hasOwn(value, key) && reaches(value[key], rest);
}

function checkInstallConfig({ name, spec }: OpenshiftCluster): Diagnostic[] {
  return Object.entries(derived)
    .filter(([path]) => reaches(spec.installConfig, path.split(".")))
    .map(([path, key]) =>
      error("openshift-install-config", `installConfig can't set ${path}, which Keelyard derives`, {
        // The line of an inline pull secret must not be shown.
        at: ["clusters", name, ...(path === "pullSecret" ? [] : ["installConfig", ...path.split(".")])],
        hint: key ? `take it out, and use ${key}` : "take it out",
      }),
    );
}

function checkCredentials({ name, spec }: OpenshiftCluster): Diagnostic[] {
  const at: Path = ["clusters", name, "credentials"];
  const { mode, manifests } = spec.credentials;
  if (mode === "Manual" && manifests === undefined) {
    const hint = "run `ccoctl gcp create-all --output-dir DIR`, and name DIR as `credentials.manifests`";
    return [error("openshift-credentials", "Manual mode needs the manifests of ccoctl", { at: [...at, "mode"], hint })];
  }
  if (mode === "Manual" || manifests === undefined) return [];
  const details = { at: [...at, "manifests"], hint: "add `mode: Manual`, or take them out" };
  return [error("openshift-credentials", "the manifests of ccoctl are used only in Manual mode", details)];
}

function checkMetadata({ name, spec }: OpenshiftCluster): Diagnostic[] {
  const labels = Object.keys(spec.labels).length;
  const keys = spec.tags.map(({ parent, key }) => `${parent}/${key}`);
  const twice = keys.flatMap((key, index) => {
    const details = { at: ["clusters", name, "tags", index], hint: "keep one of them" };
    return keys.indexOf(key) < index
      ? error("invalid-value", `the tag key ${key} can have only one value`, details)
      : [];
  });
  if (labels <= 32) return twice;
  const details = { at: ["clusters", name, "labels"], hint: `take out ${labels - 32}` };
  return [...twice, error("invalid-value", `OpenShift takes at most 32 labels, and there are ${labels}`, details)];
}

/** What goes into the installer, as far as it can be checked without reading a secret. */
export function checkInputs(fleet: Fleet, cluster: OpenshiftCluster): Diagnostic[] {
  const { name, spec } = cluster;
  const found = [...checkInstallConfig(cluster), ...checkCredentials(cluster), ...checkMetadata(cluster)];
  if (!spec.pullSecret && spec.distribution !== "OKD") {
    const hint = "add `pullSecret: { fromFile: pull-secret.json }`, or `distribution: OKD`";
    found.push(
      error("openshift-pull-secret", `${name} has no pull secret`, { at: ["clusters", name, "platform"], hint }),
    );
  }
  try {
    readOwnManifests(fleet.dir, name, spec);
    return found;
  } catch (thrown) {
    return [...found, ...diagnosticsOf(thrown)];
  }
}

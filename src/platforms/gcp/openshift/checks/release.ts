import { isMap } from "../../../../base/json.ts";
import { minorOfVersion } from "../../../../base/versions.ts";
import { type Diagnostic, error, type Path } from "../../../../diagnostics/diagnostic.ts";
import { groupsOf, type OpenshiftCluster } from "../groups.ts";
import { isAtLeast } from "../releases.ts";

/** A setting of the file, and the first minor that has it. */
interface Use {
  what: string;
  at: Path;
  since: string;
}

/** What the install-config has gained since 4.16: a key, or a key with one value. */
const additions: { key: string; value?: string; since: string }[] = [
  { key: "networking.ovnKubernetesConfig", since: "4.18" },
  { key: "capabilities.additionalEnabledCapabilities", value: "OperatorLifecycleManagerV1", since: "4.18" },
  { key: "capabilities.baselineCapabilitySet", value: "v4.17", since: "4.17" },
  { key: "capabilities.baselineCapabilitySet", value: "v4.18", since: "4.18" },
  { key: "arbiter", since: "4.19" },
  { key: "controlPlane.fencing", since: "4.19" },
  { key: "platform.gcp.serviceEndpoints", since: "4.19" },
  ...["AMDEncryptedVirtualization", "AMDEncryptedVirtualizationNestedPaging", "IntelTrustedDomainExtensions"].map(
    (value) => ({ key: "platform.gcp.defaultMachinePlatform.confidentialCompute", value, since: "4.19" }),
  ),
  { key: "platform.gcp.firewallRulesManagement", since: "4.21" },
  { key: "osImageStream", since: "4.22" },
];

function installConfigUses({ name, spec }: OpenshiftCluster): Use[] {
  return additions.flatMap(({ key, value, since }) => {
    const path = key.split(".");
    const given = path.reduce<unknown>((inner, part) => (isMap(inner) ? inner[part] : undefined), spec.installConfig);
    const isUsed = value === undefined ? given !== undefined : [given].flat().includes(value);
    const what = value === undefined ? key : `${key}: ${value}`;
    return isUsed ? { what, at: ["clusters", name, "installConfig", ...path], since } : [];
  });
}

/** 4.16 has them only behind the feature gate GCPLabelsTags, which a `featureSet` can open. */
function metadataUses({ name, spec }: OpenshiftCluster): Use[] {
  if (spec.installConfig.featureSet) return [];
  return (["labels", "tags"] as const)
    .filter((key) => Object.keys(spec[key]).length > 0)
    .map((key) => ({ what: key, at: ["clusters", name, key], since: "4.17" }));
}

function machineUses(cluster: OpenshiftCluster): Use[] {
  return groupsOf(cluster).flatMap(({ at, spec: { confidentialCompute: kind } }) =>
    kind === "SEV-SNP" || kind === "TDX" ? { what: kind, at: [...at, "confidentialCompute"], since: "4.19" } : [],
  );
}

/** Refuses the settings that this release, or this minor, does not have. */
export function checkRelease(cluster: OpenshiftCluster, release: string): Diagnostic[] {
  return [...metadataUses(cluster), ...machineUses(cluster), ...installConfigUses(cluster)]
    .filter(({ since }) => !isAtLeast(release, since))
    .map(({ what, at, since }) =>
      error("openshift-release", `OpenShift ${minorOfVersion(release)} does not have ${what}`, {
        at,
        hint: `take it out, or use ${since} or later`,
      }),
    );
}

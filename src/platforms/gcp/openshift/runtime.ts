import { ownAddons } from "../../../addons/addon.ts";
import { addonsUnit } from "../../../addons/unit.ts";
import { formatCidr } from "../../../addresses/cidr.ts";
import { type Diagnostic, hasErrors } from "../../../diagnostics/diagnostic.ts";
import { diagnosticsOf, KeelyardError } from "../../../diagnostics/failure.ts";
import type { ClusterAccess } from "../../../kubernetes/access.ts";
import { clustersOf } from "../../../spec/fleet.ts";
import type { Checkup, PlatformRuntime } from "../../platform.ts";
import { findSubnet, nodeRangeOf } from "../network/layout.ts";
import type { GcpRun } from "../run.ts";
import { surveyOf } from "../runtime.ts";
import { consoleUrlOf } from "./blueprint.ts";
import { checkSubnetRanges } from "./checks/ranges.ts";
import { clusterAccess } from "./cluster/connect.ts";
import { blueprintOf } from "./design.ts";
import type { OpenshiftCluster } from "./groups.ts";
import { preflight } from "./install/preflight.ts";
import { loadAssets } from "./installer/assets.ts";
import { checkVersion, findInstaller } from "./installer/installer.ts";
import { readNotes, unitOf } from "./notes.ts";
import { openshiftCluster } from "./schema.ts";
import { hasComeUp } from "./stages.ts";
import { statusOf } from "./status.ts";
import { type Declared, openshiftUnit } from "./unit.ts";

function declare(run: GcpRun, cluster: OpenshiftCluster): Declared {
  const { layout } = surveyOf(run);
  const rangeOf = (name: string): string | undefined => {
    const subnet = layout && findSubnet(layout, name);
    const range = subnet && nodeRangeOf(subnet);
    return range && formatCidr(range);
  };
  const problems = checkSubnetRanges(cluster, rangeOf);
  if (hasErrors(problems)) throw new KeelyardError(problems);
  return { cluster, blueprint: blueprintOf(run.fleet, cluster, rangeOf) };
}

/** Only a cluster that is yet to be installed needs the installer and its secrets. */
async function checkUp(run: GcpRun, cluster: OpenshiftCluster): Promise<Checkup> {
  const { name, spec } = cluster;
  const subject = `the install of ${name}`;
  if (readNotes(run, name)?.stage === "installed") return { subject, found: "done", diagnostics: [] };
  try {
    const installer = findInstaller(run, name, spec);
    const found = `${installer.standIn ? "the stand-in installer" : installer.command} ${await checkVersion(installer, name, spec)}`;
    return { subject, found, diagnostics: await preflight(run, cluster) };
  } catch (thrown) {
    return { subject, diagnostics: diagnosticsOf(thrown) };
  }
}

export function openOpenshift(run: GcpRun): PlatformRuntime {
  const declared = new Map(clustersOf(run.fleet, openshiftCluster).map((cluster) => [cluster.name, cluster]));
  const recorded = run.applied ? clustersOf(run.applied, openshiftCluster).map(({ name }) => name) : [];
  const names = [...new Set([...declared.keys(), ...recorded])];

  async function access(name: string): Promise<ClusterAccess | undefined> {
    const notes = readNotes(run, name);
    return notes && hasComeUp(notes.stage) && !notes.removing ? clusterAccess(run, name) : undefined;
  }

  return {
    access,
    units: async () => [
      ...names.map((name) => {
        const cluster = declared.get(name);
        return openshiftUnit(run, name, cluster && ((): Declared => declare(run, cluster)));
      }),
      addonsUnit(run, {
        id: "addons/openshift",
        clusters: names,
        needs: (name) => [unitOf(name)],
        addons: (name) => ownAddons(declared.get(name)?.spec.addons ?? { charts: {}, manifests: {} }),
        access,
      }),
    ],
    async consoleLogin(name) {
      const notes = readNotes(run, name);
      if (!notes || !hasComeUp(notes.stage)) return undefined;
      const password = (await loadAssets(run, name))["auth/kubeadmin-password"]?.trim();
      return password ? { url: consoleUrlOf(notes.blueprint), user: "kubeadmin", password } : undefined;
    },
    async status(selected) {
      const diagnostics: Diagnostic[] = [];
      return { clusters: await Promise.all(selected.map((name) => statusOf(run, name, diagnostics))), diagnostics };
    },
    doctor: () => Promise.all([...declared.values()].map((cluster) => checkUp(run, cluster))),
  };
}

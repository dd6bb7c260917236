import type { Diagnostic } from "../../../diagnostics/diagnostic.ts";
import { clustersOf, type Fleet, sectionsOf } from "../../../spec/fleet.ts";
import type { Resource } from "../../../tofu/resource.ts";
import type { Platform } from "../../platform.ts";
import type { BuildInput } from "../build-input.ts";
import { checkOverrides } from "../check.ts";
import { gcpSections } from "../schema.ts";
import type { GcpTenant, Networks } from "../tenant.ts";
import { checkAccounts, nodeAccounts } from "./accounts.ts";
import { checkGkeAddons } from "./addons/check.ts";
import { buildGrants } from "./addons/grants.ts";
import { buildAddress, buildProxyRule } from "./addons/resources.ts";
import { gkeDemands } from "./checks/demands.ts";
import { checkGke } from "./checks/index.ts";
import { buildCluster } from "./cluster.ts";
import { buildPools } from "./pools.ts";
import { gkeCluster } from "./schema.ts";
import { withResets } from "./settings/resets.ts";

function buildClusters(input: BuildInput, networks: Networks, zones: ReadonlyMap<string, Resource>): Resource[] {
  const accountOf = nodeAccounts(input);
  const resources = clustersOf(input.fleet, gkeCluster).flatMap((cluster) => {
    const account = accountOf(cluster);
    const attachment = networks.attachment(cluster.name);
    // An Ingress of the user's may hold the address for as long as the cluster lives.
    const address = buildAddress(input, cluster, networks);
    const parent = buildCluster(
      input,
      cluster,
      { ...attachment, dependsOn: [...attachment.dependsOn, ...address] },
      account,
    );
    const ingress = [...address, ...buildProxyRule(input, cluster, networks, account)];
    const own = withResets(input, cluster, attachment.podRange, [
      parent,
      ...buildPools(input, cluster, parent, account),
    ]);
    return [...account.account, ...account.grants, ...ingress, ...own];
  });
  return [...new Set(resources), ...buildGrants(input, zones, resources)];
}

function check(fleet: Fleet): Diagnostic[] {
  const clusters = clustersOf(fleet, gkeCluster);
  const overrides = clusters.flatMap(({ name, spec: { overrides, nodePools, serviceAccount } }) => [
    ...checkOverrides(overrides, ["clusters", name], "resource_labels"),
    ...Object.entries(nodePools).flatMap(([pool, settings]) =>
      checkOverrides(settings.overrides, ["clusters", name, "nodePools", pool]),
    ),
    ...(typeof serviceAccount === "string"
      ? []
      : checkOverrides(serviceAccount.overrides, ["clusters", name, "serviceAccount"], "description")),
  ]);
  return [
    ...overrides,
    ...checkAccounts(fleet, clusters),
    ...checkGkeAddons(fleet),
    ...(sectionsOf(fleet, gcpSections).gcp ? checkGke(fleet) : []),
  ];
}

export const gkeTenant: GcpTenant = {
  platform: "gke",
  demands: gkeDemands,
  resources: buildClusters,
  preflight: async (run, clusters, changes) => (await import("./preflight.ts")).preflight(run, clusters, changes),
  assist: async (run, changes) => (await import("./pool-labels.ts")).clearPoolLabels(run, changes),
  describe: async (run, request) => (await import("./describe/fleet.ts")).describeFleet(run, request),
};

export const gkePlatform: Platform = {
  name: "gke",
  cluster: gkeCluster,
  check,
  seed(fleet) {
    const accounts = clustersOf(fleet, gkeCluster).flatMap(({ spec }) => [
      spec.serviceAccount,
      spec.addons.externalDns?.googleAccount,
    ]);
    const existing = accounts.filter((account) => typeof account === "string" && account.includes("@"));
    return { gcp: { serviceAccounts: [...new Set(existing)] } };
  },
  open: async (run) => (await import("./runtime.ts")).openGke((await import("../run.ts")).gcpRunOf(run)),
};

import type { Diagnostic } from "../../../diagnostics/diagnostic.ts";
import { type Fleet, sectionsOf } from "../../../spec/fleet.ts";
import type { Resource } from "../../../tofu/resource.ts";
import type { ClusterKind } from "../../platform.ts";
import type { BuildInput } from "../build-input.ts";
import { regionOf } from "../names.ts";
import type { Networks } from "../network/resources.ts";
import { checkOverrides } from "../overrides/check.ts";
import { gcpSections } from "../schema.ts";
import { checkAccounts, nodeAccounts } from "./accounts.ts";
import { checkGkeAddons } from "./addons/check.ts";
import { buildGrants } from "./addons/grants.ts";
import { buildAddress, buildProxyRule } from "./addons/resources.ts";
import { checkGke } from "./checks/index.ts";
import { buildCluster } from "./cluster.ts";
import { gkeClustersOf, withDefaults } from "./defaults.ts";
import { buildFirewalls } from "./firewalls.ts";
import { firstNodesOf } from "./first-pool.ts";
import { buildPools } from "./pools.ts";
import { gkeRisks } from "./risks.ts";
import { gkeCluster, type WrittenGkeSpec } from "./schema.ts";
import { liveClusterOf } from "./settings/compare.ts";
import { withResets } from "./settings/resets.ts";
import { gkeSummary } from "./summary.ts";

export function buildGkeClusters(
  input: BuildInput,
  networks: Networks,
  zones: ReadonlyMap<string, Resource>,
): Resource[] {
  const accountOf = nodeAccounts(input);
  const resources = gkeClustersOf(input.fleet).flatMap((cluster) => {
    const account = accountOf(cluster);
    const attachment = networks.attachment(cluster.name);
    // The cluster depends on its address so that it is deleted first: until then, an Ingress may hold the address.
    const address = buildAddress(input, cluster, networks);
    const firewalls = buildFirewalls(input, cluster, attachment, account);
    const parent = buildCluster(
      input,
      cluster,
      { ...attachment, dependsOn: [...attachment.dependsOn, ...address, ...firewalls] },
      account,
      firstNodesOf(cluster.spec, account.email, liveClusterOf(input, cluster)),
    );
    const ingress = [...address, ...buildProxyRule(input, cluster, networks, account)];
    const own = withResets(input, cluster, attachment.podRange, [
      parent,
      ...buildPools(input, cluster, parent, account),
    ]);
    return [...account.account, ...account.grants, ...ingress, ...firewalls, ...own];
  });
  return [...new Set(resources), ...buildGrants(input, zones, resources)];
}

export function checkGkeClusters(fleet: Fleet): Diagnostic[] {
  const clusters = gkeClustersOf(fleet);
  const overrides = clusters.flatMap(({ name, spec: { serviceAccount } }) =>
    typeof serviceAccount === "string"
      ? []
      : checkOverrides("google_service_account", serviceAccount.overrides, ["clusters", name, "serviceAccount"]),
  );
  return [
    ...overrides,
    ...checkAccounts(fleet, clusters),
    ...checkGkeAddons(fleet),
    ...(sectionsOf(fleet, gcpSections).gcp ? checkGke(fleet) : []),
  ];
}

export const gkeKind: ClusterKind<WrittenGkeSpec> = {
  name: "gke",
  schema: gkeCluster,
  summary: (cluster, fleet) => gkeSummary(withDefaults(fleet, cluster), fleet),
  risks: (cluster, fleet) => gkeRisks(withDefaults(fleet, cluster)),
  attributes: {
    project: ({ top }) => top("gcp", "project"),
    location: ({ own, top }) => own("location") ?? top("gcp", "region"),
    region({ own, top }) {
      const location = own("location");
      return location === undefined ? top("gcp", "region") : regionOf(location);
    },
  },
};

import { describe, expect, test } from "vitest";
import { merge } from "../../src/base/merge.ts";
import type { Change } from "../../src/engine/change.ts";
import { buildCluster } from "../../src/platforms/gcp/gke/cluster.ts";
import { gkeClustersOf } from "../../src/platforms/gcp/gke/defaults.ts";
import { describeCluster } from "../../src/platforms/gcp/gke/describe.ts";
import { firstNodesOf } from "../../src/platforms/gcp/gke/first-pool.ts";
import { buildPools } from "../../src/platforms/gcp/gke/pools.ts";
import { withResets } from "../../src/platforms/gcp/gke/settings/resets.ts";
import { reviewSettings } from "../../src/platforms/gcp/gke/settings/review.ts";
import { argumentsOf } from "../../src/tofu/arguments.ts";
import { entryOf } from "../../src/tofu/ledger.ts";
import { fleetOf, mark } from "../addons/gke-fleet.ts";
import type { Json } from "../support/sandbox.ts";
import { cluster, fleetFile, nodeAccount, project } from "./cloud.ts";

const on = { enabled: true };
const zones = (letters: string) => [...letters].map((letter) => `us-central1-${letter}`);

/** What GKE returns for `cluster()` after a first apply, with these differences. */
function liveCluster(ofCluster: Json = {}, ofPool: Json = {}, morePools: Json[] = []): Json {
  const pool = {
    name: "default",
    status: "RUNNING",
    locations: zones("a"),
    management: { autoRepair: true, autoUpgrade: true },
    networkConfig: { podRange: "pods" },
    config: {
      machineType: "e2-standard-2",
      imageType: "COS_CONTAINERD",
      shieldedInstanceConfig: { enableIntegrityMonitoring: true },
      workloadMetadataConfig: { mode: "GKE_METADATA" },
    },
  };
  const first = {
    name: "web",
    location: "us-central1-a",
    locations: zones("a"),
    initialClusterVersion: "1.34.11-gke.1",
    currentMasterVersion: "1.35.7-gke.1",
    addonsConfig: { dnsCacheConfig: on, gcePersistentDiskCsiDriverConfig: on, networkPolicyConfig: { disabled: true } },
    ipAllocationPolicy: { clusterSecondaryRangeName: "pods", stackType: "IPV4" },
    loggingConfig: { componentConfig: { enableComponents: ["SYSTEM_COMPONENTS", "WORKLOADS"] } },
    monitoringConfig: {
      componentConfig: { enableComponents: ["SYSTEM_COMPONENTS", "POD"] },
      managedPrometheusConfig: on,
    },
    shieldedNodes: on,
    workloadIdentityConfig: { workloadPool: `${project}.svc.id.goog` },
    nodePools: [merge(pool, ofPool), ...morePools],
  };
  return merge(first, ofCluster);
}

/** The defaults that this cluster keeps. */
const kept = { private: "off", publicEndpoint: "on", dnsEndpoint: "off", dataplaneV2: "off", secureBoot: "off" };

function build(settings: Json) {
  const fleet = { ...fleetOf(fleetFile({ web: cluster(settings) })), choices: { "gke-defaults": { web: kept } } };
  const [web] = gkeClustersOf(fleet);
  const api = () => ({ type: "google_project_service", name: "container" });
  const input: Json = { fleet, mark, region: "us-central1", project: { id: project, api } };
  const account = { email: nodeAccount, account: [], grants: [] };
  const parent = buildCluster(
    input,
    web,
    { network: "n", subnet: "s", podRange: "pods", furtherPodRanges: [], dependsOn: [] },
    account,
    firstNodesOf(web.spec, account.email, undefined),
  );
  return { fleet, web, resources: [parent, ...buildPools(input, web, parent, account)] };
}

interface Story {
  /** The cluster's settings in the last apply that finished. */
  applied?: Json;
  /** Those in the last apply that began. @default applied */
  begun?: Json;
  now?: Json;
  live: Json;
  planned?: Partial<Change>[];
}

function plan({ applied = {}, begun = applied, now = {}, live, planned = [] }: Story) {
  const { fleet, web, resources } = build(now);
  const entries = new Map(
    build(begun)
      .resources.map(entryOf)
      .map((entry) => [entry.address, entry]),
  );
  const sources = { fleet, live: [live], applied: { fleet: build(applied).fleet, entries } };
  const reset = withResets(sources, web, "pods", resources);
  const review = reviewSettings(sources, ["web"], planned as Change[]);
  return {
    ...review,
    cluster: argumentsOf(reset[0]),
    pool: argumentsOf(reset[1]),
    ignored: reset[0].ignoreChanges,
    unchanged: JSON.stringify(reset.map(argumentsOf)) === JSON.stringify(resources.map(argumentsOf)),
    messages: review.diagnostics.map(({ code, message }) => `${code}: ${message}`),
  };
}

function change(name: string, path: string, action = "update"): Json {
  const type = name.includes("/") ? "google_container_node_pool" : "google_container_cluster";
  return { unit: "gcp", cluster: "web", type, name, action, fields: [{ path }] };
}

const withPool = (settings: Json) => ({ nodePools: { default: settings } });

describe("a setting that leaves the file", () => {
  test("states nothing while the cluster is as a first apply made it", () => {
    expect(plan({ live: liveCluster() })).toMatchObject({ unchanged: true, updates: [], messages: [] });
  });

  test("puts a pool on the cluster's pod range", () => {
    const live = liveCluster({}, { networkConfig: { podRange: "extra" } });
    expect(plan({ applied: withPool({ podRange: "extra" }), live }).pool.network_config).toMatchObject({
      pod_range: "pods",
    });
    expect(plan({ live })).toMatchObject({ unchanged: true, messages: [] });
  });

  test.each([
    ["abcf", "abc"],
    ["cf", "acf"],
  ])("takes a regional cluster and its pool from the zones %s to %s", (before, after) => {
    const location = "us-central1";
    const live = liveCluster({ location, locations: zones(before) }, { locations: zones(before) });
    const { cluster, pool } = plan({ applied: { location, zones: zones(before) }, now: { location }, live });
    expect([cluster.node_locations, pool.node_locations]).toEqual([zones(after), zones(after)]);
  });

  test("takes GPUs away, unless the machine type comes with them", () => {
    const config = { machineType: "g2-standard-4", accelerators: [{ acceleratorType: "nvidia-l4" }] };
    const applied = withPool({ machineType: "g2-standard-4", gpus: { type: "nvidia-l4" } });
    const live = liveCluster({}, { config });
    expect(plan({ applied, live }).pool.node_config).toMatchObject({
      guest_accelerator: [{ type: "nvidia-l4", count: 0 }],
    });
    expect(plan({ applied, now: withPool({ machineType: "g2-standard-4" }), live }).unchanged).toBe(true);
  });

  test("is reset also where the apply that set it failed, and where the apply that reset it failed", () => {
    const set = { overrides: { vertical_pod_autoscaling: on } };
    const live = liveCluster({ verticalPodAutoscaling: on });
    expect(plan({ begun: set, live }).cluster.vertical_pod_autoscaling).toEqual({ enabled: false });
    expect(plan({ applied: set, begun: {}, live }).cluster.vertical_pod_autoscaling).toEqual({ enabled: false });
  });

  test("is reported where GKE or the provider can't undo it", () => {
    const applied = { overrides: { confidential_nodes: on, enable_l4_ilb_subsetting: true } };
    const live = liveCluster({ confidentialNodes: on });
    expect(plan({ applied, live })).toMatchObject({
      unchanged: true,
      messages: [
        "setting-stays: web keeps confidential_nodes.enabled: true, which an apply can't take away",
        "setting-stays: web keeps enable_l4_ilb_subsetting, which an apply can't take away",
      ],
    });
  });

  test("is reported if the provider plans no change for its reset", () => {
    const applied = { overrides: { vertical_pod_autoscaling: on } };
    const live = liveCluster({ verticalPodAutoscaling: on });
    expect(plan({ applied, live }).messages).toEqual([expect.stringContaining("setting-stays")]);
    expect(plan({ applied, live, planned: [change("web", "vertical_pod_autoscaling.enabled")] }).messages).toEqual([]);
  });
});

describe("a reset needs the cluster's name", () => {
  test("for authorized networks, which GKE is asked to turn off", () => {
    const story = {
      applied: { authorizedNetworks: ["192.0.2.0/24"] },
      live: liveCluster({ masterAuthorizedNetworksConfig: on }),
    };
    expect(plan(story).updates).toMatchObject([
      {
        change: { action: "update", guard: "web" },
        requests: [{ update: { desiredMasterAuthorizedNetworksConfig: { enabled: false } } }],
      },
    ]);
    expect(plan({ ...story, planned: [change("web", "description", "replace")] }).updates).toEqual([]);
  });

  test("for the Gateway API, which goes after the add-ons", () => {
    const live = liveCluster({ networkConfig: { gatewayApiConfig: { channel: "CHANNEL_STANDARD" } } });
    const { updates } = plan({ applied: { addons: { ingress: { type: "gateway" } } }, live });
    expect(updates).toMatchObject([{ change: { unit: "gcp/gateway-api", guard: "web" } }]);
  });

  test.each([
    [
      "web",
      "private_cluster_config.enable_private_nodes",
      { private: true },
      [{ privateClusterConfig: { enablePrivateNodes: true } }],
    ],
    [
      "web/default",
      "network_config.enable_private_nodes",
      { private: true },
      [{}, { networkConfig: { enablePrivateNodes: true } }],
    ],
    [
      "web",
      "database_encryption.state",
      { overrides: { database_encryption: { state: "ENCRYPTED" } } },
      [{ databaseEncryption: { state: "ENCRYPTED" } }],
    ],
    [
      "web/default",
      "node_config.boot_disk_kms_key",
      withPool({ overrides: { node_config: { boot_disk_kms_key: "k" } } }),
      [{}, { config: { bootDiskKmsKey: "k" } }],
    ],
  ])("in %s for %s, but not to set it", (name, path, settings, [ofCluster, ofPool]) => {
    const planned = [change(name, path)];
    expect(plan({ applied: settings, live: liveCluster(ofCluster, ofPool), planned }).changes[0].guard).toBe("web");
    expect(plan({ now: settings, live: liveCluster(), planned }).changes[0].guard).toBeUndefined();
  });

  test("beside the pool's own name, where the pool is replaced", () => {
    const path = "node_config.boot_disk_kms_key";
    const applied = withPool({ overrides: { node_config: { boot_disk_kms_key: "k" } } });
    const planned = [{ ...change("web/default", path), action: "replace" as const, guard: "web/default" }];
    expect(plan({ applied, live: liveCluster({}, { config: { bootDiskKmsKey: "k" } }), planned })).toMatchObject({
      changes: [{ action: "replace", guard: "web/default" }],
      updates: [{ change: { action: "update", guard: "web", fields: [{ path }] }, requests: [] }],
    });
  });
});

describe("a change by hand", () => {
  test("that turns logging off is put back", () => {
    const live = liveCluster({ loggingConfig: { componentConfig: { enableComponents: [] } } });
    expect(plan({ live }).cluster.logging_config).toEqual({ enable_components: ["SYSTEM_COMPONENTS", "WORKLOADS"] });
    expect(plan({ now: { overrides: { logging_service: "none" } }, live }).unchanged).toBe(true);
  });

  test("that adds something is reported, and replaces nothing", () => {
    const secure = { config: { shieldedInstanceConfig: { enableSecureBoot: true } } };
    const pools = [{ name: "extra" }, { name: "nap-1", autoscaling: { autoprovisioned: true } }, { name: "old" }];
    const live = liveCluster({ masterAuthorizedNetworksConfig: on }, secure, pools);
    expect(plan({ applied: { nodePools: { default: {}, old: {} } }, live })).toMatchObject({
      unchanged: true,
      updates: [],
      messages: [
        "not-in-file: web has authorizedNetworks: true, which the file does not set",
        "not-in-file: web/default has secureBoot: true, which the file does not set",
        "not-in-file: web has the pool extra, which the file does not declare",
      ],
    });
  });
});

describe("the version of a cluster that runs 1.35", () => {
  test.each([
    ["1.34", "1.34", false, []],
    ["1.35", "1.34", false, ["setting-stays: web runs 1.35, and GKE can't take it back to 1.34"]],
    ["1.34", "1.35", false, []],
    ["1.35", undefined, false, []],
    ["1.35", "1.36", true, []],
  ])("from %s to %s is an update: %s", (before, after, updates, messages) => {
    const result = plan({ applied: { version: before }, now: { version: after }, live: liveCluster() });
    expect([!result.ignored?.includes("min_master_version"), result.messages]).toEqual([updates, messages]);
  });
});

test("an adopted cluster is described with each setting that is not at its default", () => {
  const plain = describeCluster(liveCluster(), "42") as Json;
  expect([plain.overrides, plain.nodePools.default.overrides]).toEqual([undefined, undefined]);

  expect(plain).toMatchObject({ private: false, publicEndpoint: true, dataplane: "legacy" });
  expect(plain.nodePools.default.secureBoot).toBe(false);

  const hardened = { binaryAuthorization: on, networkConfig: { datapathProvider: "ADVANCED_DATAPATH" } };
  const secure = { config: { shieldedInstanceConfig: { enableSecureBoot: true }, bootDiskKmsKey: "k" } };
  const { dataplane, overrides, nodePools } = describeCluster(liveCluster(hardened, secure), "42") as Json;
  expect([dataplane, nodePools.default.secureBoot]).toEqual([undefined, undefined]);
  expect(overrides).toEqual({ binary_authorization: on });
  expect(nodePools.default.overrides).toEqual({ node_config: { boot_disk_kms_key: "k" } });
});

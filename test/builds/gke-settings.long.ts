import { expect, test } from "vitest";
import { cluster, clustersPath, codes, fleetFile, lines, openCloud, project } from "../gke/cloud.ts";

const trap = '${file("x")} %{ if true }';

const everything = {
  zones: ["us-central1-a", "us-central1-b"],
  channel: "stable",
  maintenance: { start: "22:00", hours: 6, days: ["Sat", "Sun"] },
  private: { controlPlaneCidr: "172.16.0.0/28" },
  dnsEndpoint: true,
  authorizedNetworks: { [trap]: "192.0.2.0/24" },
  labels: { team: "web" },
  maxPodsPerNode: 32,
  sshKey: "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGb someone",
  overrides: { description: trap, vertical_pod_autoscaling: { enabled: true } },
  nodePools: {
    fixed: { nodesPerZone: 2, disk: { type: "pd-ssd", size: "50G" }, labels: { tier: "a" }, upgrade: { maxSurge: 2 } },
    scaled: { spot: true, nodesPerZone: { min: 0, max: 3 }, taints: [{ key: "spot", value: "yes" }] },
    gpu: {
      machineType: "g2-standard-4",
      nodesPerZone: 0,
      gpus: { type: "nvidia-l4" },
      upgrade: { strategy: "blueGreen" },
    },
  },
};

test("every setting reaches the API, and changes in place where GKE allows it", async () => {
  await using rig = await openCloud(fleetFile({ web: cluster(everything) }));
  const { cloud, box, edit, writes } = rig;
  const live = async () => (await cloud.api("GET", `${clustersPath}/web`)).body;
  const pool = async (name: string) => (await cloud.api("GET", `${clustersPath}/web/nodePools/${name}`)).body;

  expect(await box.json("apply --yes")).toMatchObject({ code: 0, diagnostics: [] });
  expect(await live()).toMatchObject({
    description: trap,
    locations: expect.arrayContaining(["us-central1-a", "us-central1-b"]),
    releaseChannel: { channel: "STABLE" },
    maintenancePolicy: { window: { recurringWindow: { recurrence: "FREQ=WEEKLY;BYDAY=SA,SU" } } },
    privateClusterConfig: { enablePrivateNodes: true, masterIpv4CidrBlock: "172.16.0.0/28" },
    masterAuthorizedNetworksConfig: { cidrBlocks: [{ cidrBlock: "192.0.2.0/24", displayName: trap }] },
    workloadIdentityConfig: { workloadPool: `${project}.svc.id.goog` },
    resourceLabels: { team: "web", "keelyard-fleet": "shop", "keelyard-env": "default" },
    verticalPodAutoscaling: { enabled: true },
  });
  expect(await pool("fixed")).toMatchObject({
    maxPodsConstraint: { maxPodsPerNode: "32" },
    upgradeSettings: { maxSurge: 2 },
    config: {
      diskType: "pd-ssd",
      diskSizeGb: 50,
      labels: { tier: "a" },
      metadata: { "ssh-keys": `keelyard:${everything.sshKey}` },
    },
  });
  expect(await pool("scaled")).toMatchObject({
    autoscaling: { maxNodeCount: 3 },
    config: { spot: true, taints: [{ key: "spot", value: "yes", effect: "NO_SCHEDULE" }] },
  });
  expect((await pool("gpu")).config.accelerators).toMatchObject([{ acceleratorType: "nvidia-l4" }]);

  const { gpu } = everything.nodePools;
  const nodePools = { gpu, fixed: { nodesPerZone: { min: 1, max: 4 } }, scaled: { spot: true, nodesPerZone: 1 } };
  const resized = { ...everything, labels: {}, maintenance: undefined, dnsEndpoint: false, nodePools };
  edit(fleetFile({ web: cluster(resized) }));
  const updated = await box.json("apply --yes");
  expect([updated.code, lines(updated)]).toEqual([0, ["update web", "update web/fixed", "update web/scaled"]]);
  expect((await pool("fixed")).config.labels ?? {}).toEqual({});
  expect((await pool("scaled")).config.taints ?? []).toEqual([]);
  expect(await box.json("plan")).toMatchObject({ changes: [], diagnostics: [] });

  await writes();
  edit(fleetFile({ web: cluster({ ...resized, authorizedNetworks: undefined, overrides: { description: "new" } }) }));
  const refused = await box.json("apply --yes --allow-delete web/*");
  expect([codes(refused), await writes()]).toEqual([["delete-not-allowed"], []]);
  expect(refused.changes[0]).toMatchObject({
    action: "replace",
    fields: [{ path: "description", before: trap, after: "new", forcesReplacement: true }],
  });

  const swapped = { ...resized, protect: true, nodePools: { ...nodePools, fixed: undefined, next: {} } };
  edit(fleetFile({ web: cluster(swapped) }, { removed: ["web/fixed"] }));
  expect(await box.json("apply --yes")).toMatchObject({ diagnostics: [], code: 0 });
  const cordons = Array(4).fill(expect.stringMatching(/^patch nodes\/gke-web-fixed-/));
  expect(await writes()).toEqual(["create nodePools/next", ...cordons, "delete nodePools/fixed"]);
});

test("a version that GKE lacks and a name that is taken stop the run before anything is made", async () => {
  await using rig = await openCloud(fleetFile({ web: cluster({ version: "1.99" }) }));
  const { cloud, box, edit } = rig;
  expect(codes(await box.json("apply --yes"))).toContain("version-unavailable");
  expect(await cloud.resources()).toEqual(rig.untouched);

  await cloud.seed({ gcp: { networks: [{ project, name: "main" }] } });
  edit(fleetFile({ web: cluster() }));
  await rig.writes();
  expect([codes(await box.json("apply --yes")), await rig.writes()]).toEqual([["name-taken"], []]);
});

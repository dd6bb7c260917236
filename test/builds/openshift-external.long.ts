import { expect, test } from "vitest";
import { fixture } from "../openshift/fleets.ts";
import { errorsOf, lines, rehearsal, userDataOf } from "../openshift/rehearsal.ts";
import { lacksShared } from "../support/conditions.ts";
import { departuresFromDiscovery } from "../support/discovery.ts";
import type { Json } from "../support/sandbox.ts";

const { box, sandbox, succeed, attempt, rows } = await rehearsal(fixture("openshift"));
await sandbox.configure({ recordBodies: true });
let id = "";
let printed = "";

const sent = async (call: string, name: string): Promise<Json> =>
  JSON.parse(
    (await sandbox.calls()).find((each) => each.id === call && each.target.endsWith(`${id}-${name}`))?.request ??
      "null",
  );

test("goes from nothing to an installed cluster in one apply, and names the stand-in", async () => {
  const { code, stdout, stderr } = await box.run("apply --sandbox --yes");
  printed = stdout + stderr;
  expect(code, printed).toBe(0);
  expect(printed).toContain("stand-in installer");
  expect(printed).toContain("approve the workers' certificates");
  const [cluster] = (await succeed("status")).clusters;
  id = cluster.outputs.infraId;
  expect(id).toMatch(/^ocp-[a-z0-9]{5}$/);
  expect(cluster).toMatchObject({
    state: "ready",
    outputs: {
      apiUrl: "https://api.ocp.openshift.example.com:6443",
      consoleUrl: "https://console-openshift-console.apps.ocp.openshift.example.com",
    },
  });
});

test("builds the machines as the file describes them", async () => {
  const machines = await rows("instances");
  expect(machines.map(({ name, zone }) => `${name.slice(id.length + 1)} ${zone.slice(-1)}`).sort()).toEqual([
    ...["master-0 a", "master-1 b", "master-2 c"],
    ...["worker-0 a", "worker-1 b", "worker-2 c"],
  ]);
  expect(machines.find(({ name }) => name.endsWith("master-0"))).toMatchObject({
    labels: { team: "platform", [`kubernetes-io-cluster-${id}`]: "owned", "keelyard-fleet": "openshift" },
    shieldedInstanceConfig: { enableSecureBoot: true },
    confidentialInstanceConfig: { confidentialInstanceType: "SEV" },
    scheduling: { onHostMaintenance: "TERMINATE" },
    serviceAccounts: [{ email: `${id}-m@example-project.iam.gserviceaccount.com` }],
  });
  expect(machines.flatMap(({ networkInterfaces }) => networkInterfaces[0].accessConfigs ?? [])).toEqual([]);
  expect((await sandbox.resources()).filter((path) => path.includes("apps.ocp.openshift.example.com"))).toHaveLength(2);
});

test("gave bootstrap a public address, both tags, a group of its own and a signed URL", async () => {
  const machine = await sent("compute.instances.insert", "bootstrap");
  expect(machine.tags.items.sort()).toEqual([`${id}-bootstrap`, `${id}-master`]);
  expect(machine.networkInterfaces[0].accessConfigs[0].natIP).toMatch(/^198\.1[89]\./);
  const url = new URL(JSON.parse(userDataOf(machine)).ignition.config.replace.source);
  expect([url.pathname, url.searchParams.get("X-Goog-Expires")]).toEqual([
    `/${id}-bootstrap-ignition/bootstrap.ign`,
    "3600",
  ]);
  expect((await sent("compute.instanceGroups.insert", "bootstrap")).namedPorts).toEqual([
    { name: "ignition", port: 22623 },
    { name: "https", port: 6443 },
  ]);
  expect((await sent("compute.firewalls.insert", "bootstrap-in-ssh")).sourceRanges).toEqual(["10.0.0.0/16"]);
  expect(
    (await sent("storage.buckets.insert", "bootstrap-ignition")).iamConfiguration.uniformBucketLevelAccess.enabled,
  ).toBe(true);
});

test("took bootstrap out of the load balancers after the wait and before deleting it, and holds nothing of it", async () => {
  const writes = await sandbox.writes();
  const steps = ["bootstrap-complete", "backendServices.update", "instanceGroups.delete", "install-complete"];
  const places = steps.map((step) => writes.findIndex((call) => call.id.endsWith(step)));
  expect(places[0]).toBeGreaterThan(0);
  expect(places).toEqual(places.toSorted((one, other) => one - other));
  expect(writes.filter(({ status }) => status >= 400 && status !== 409)).toEqual([]);
  expect((await sandbox.resources()).filter((path) => /bootstrap|-b@/.test(path))).toEqual([]);
});

test("prints the password only when asked for it, and never the signed URL or Ignition content", async () => {
  const [login] = (await succeed("console-login")).logins;
  expect(login).toMatchObject({
    cluster: "ocp",
    user: "kubeadmin",
    password: expect.stringMatching(/^(\w{5}-){3}\w{5}$/),
  });
  for (const secret of [login.password, "X-Goog-Signature", "certificateAuthorities", "auths"])
    expect(printed).not.toContain(secret);
  const { kubeconfig } = await succeed("kubeconfig");
  expect(kubeconfig.clusters[0].cluster.server).toBe("https://api.ocp.openshift.example.com:6443");
});

test("plans nothing the second time, also after Google has recommended another machine type", async () => {
  const path = `/compute/v1/projects/example-project/zones/us-central1-a/instances/${id}-worker-0`;
  await sandbox.api("POST", `${path}/stop`);
  await sandbox.api("POST", `${path}/setMachineType`, {
    machineType: "zones/us-central1-a/machineTypes/n2-standard-8",
  });
  await sandbox.api("POST", `${path}/setMinCpuPlatform`, { minCpuPlatform: "Intel Ice Lake" });
  await sandbox.api("POST", `${path}/start`);
  expect((await sandbox.api("GET", path)).body.machineType).toMatch(/n2-standard-8$/);
  expect((await succeed("plan")).changes).toEqual([]);
});

test("destroys to nothing, with what the cluster made or half made itself, but only when it is named", async () => {
  // Google asks what becomes of a Local SSD when its machine is stopped.
  const worker = `/compute/v1/projects/example-project/zones/us-central1-b/instances/${id}-worker-1`;
  expect((await sandbox.api("POST", `${worker}/attachDisk`, { type: "SCRATCH" })).status).toBe(200);
  const refused = await attempt("destroy --yes");
  expect(errorsOf(refused)).toMatchObject([{ code: "delete-not-allowed", message: expect.stringContaining("ocp") }]);
  const own = lines(refused).filter((line) => / (pvc-|(k8s-fw-)?a[0-9a-f]{31}|\S+image-registry)/.test(line));
  expect(own.map((line) => line.split(" ")[1].replace(/^google_(compute_)?/, "")).sort()).toEqual([
    ...["address", "address", "disk", "firewall", "firewall", "firewall"],
    ...["forwarding_rule", "http_health_check", "storage_bucket", "target_pool"],
  ]);
  await succeed("destroy --yes --allow-delete ocp,base");
  expect(await sandbox.resources()).toEqual([]);
  expect((await succeed("status")).clusters).toMatchObject([{ state: "absent" }]);
});

test.skipIf(lacksShared())("spoke only what Google's discovery documents describe", async () => {
  const calls = (await sandbox.calls()).filter((call) => call.id !== "storage.objects.signedDownload");
  // All three are the provider's own habits.
  expect(departuresFromDiscovery(calls)).toEqual([
    "compute.instances.insert: request.scheduling.instanceTerminationAction is the unknown value ",
    "compute.instances.insert: request.scheduling.provisioningModel is the unknown value ",
    "compute.routers.patch: request.nats[].initialNatIps is unknown",
  ]);
});

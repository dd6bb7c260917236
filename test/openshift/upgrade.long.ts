import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { stringify } from "yaml";
import { kubeconfigOf } from "../../src/kubernetes/access.ts";
import { hasApiServer } from "../support/api-server.ts";
import { writeChart } from "../support/charts.ts";
import { workspace } from "../support/cli.ts";
import { lacksShared } from "../support/conditions.ts";
import { program } from "../support/programs.ts";
import { limitCaller } from "../support/roles.ts";
import type { Json } from "../support/sandbox.ts";
import { condition, historyOf, lacksCrds, type Operators, playOperators, releaseOf } from "./cluster-version.ts";
import { installerKey } from "./keys.ts";
import { type LiveClusters, startLiveClusters } from "./live-clusters.ts";
import { computeRows, errorsOf } from "./rehearsal.ts";
import { documentedRoles } from "./roles.ts";
import { storedFiles } from "./stored.ts";

const ocPath = await program("oc");
const lacksSomething = lacksShared() || lacksCrds() || !ocPath || !(await hasApiServer());

// No --sandbox: two real API servers have OpenShift's CRDs, and the tests report what its operators would.
describe.skipIf(lacksSomething)("two installed clusters in two waves", () => {
  const box = workspace();
  const project = "projects/example-project";
  let live: LiveClusters;
  let canary: Operators;
  let prod: Operators;

  function describeFleet(version: string, ofCanary: Json = {}) {
    const cluster = {
      platform: "openshift",
      version,
      dnsZone: "base",
      pullSecret: { fromEnv: "OPENSHIFT_PULL_SECRET" },
      ingressRecords: false,
      controlPlane: { count: 1, machineType: "n2-standard-8" },
      ...live.settings,
    };
    const addons = { charts: { web: { chart: "./web", values: { greeting: "hello" } } } };
    const fleet = {
      apiVersion: "keelyard/v1",
      name: "waves",
      gcp: { project: "example-project", region: "us-central1" },
      dnsZones: { base: { domain: "example.com" } },
      rollout: { waves: ["canary", "prod"], timeout: "1s" },
      clusters: { canary: { ...cluster, addons, ...ofCanary }, prod: cluster },
    };
    box.write("keelyard.yaml", stringify(fleet, { aliasDuplicateObjects: false }));
  }

  const run = (command: string) => box.json(command, { env: live.env });
  const start = (command: string) => box.start(command, { env: live.env });
  const statusOfCanary = () => run("status --only canary");
  const upgradesIn = ({ changes }: Json) => changes.filter(({ type }: Json) => type === "openshift_upgrade");

  async function oc(...args: string[]) {
    box.write("kubeconfig", (await box.run("kubeconfig --only canary", { env: live.env })).stdout);
    const env = { KUBECONFIG: box.path("kubeconfig"), HOME: box.dir };
    return (await execa(ocPath ?? "", args, { env, extendEnv: false })).stdout;
  }

  /** Waits until the cluster's spec passes the test, and fails if the command ends first. */
  async function specWhere(cluster: Operators, command: ReturnType<typeof start>, passes: (spec: Json) => unknown) {
    for (;;) {
      const spec = await cluster.spec();
      if (passes(spec)) return spec;
      if (command.child.exitCode !== null) expect.fail((await command.finished).stderr);
      await sleep(100);
    }
  }

  beforeAll(async () => {
    live = await startLiveClusters(["canary", "prod"], "4.19.3");
    [canary, prod] = await Promise.all(live.servers.map((server) => playOperators(server, "4.19.3")));
    for (const server of live.servers) await server.addNode("master-0");
    writeChart(box.dir, { name: "web", version: "1.0.0" });
    await limitCaller(live.sandbox, { [project]: documentedRoles("Keelyard", "the project") });
  });

  afterAll(async () => {
    await box.remove();
    await live.close();
  });

  test("are not begun with a key that lacks a role", async () => {
    describeFleet("4.19");
    const roles = documentedRoles("The key", "the project", "Mint").filter((role) => role !== "roles/iam.roleAdmin");
    await limitCaller(live.sandbox, { [project]: roles }, installerKey.client_email);
    const problem = { code: "openshift-credentials", hint: expect.stringContaining("roles/iam.roleAdmin") };
    expect(errorsOf(await run("apply --yes"))).toMatchObject([problem, problem]);
    expect(await computeRows(live.sandbox, "instances")).toEqual([]);
  });

  test("install with the documented roles and a user's chart, and `oc` works with the kubeconfig", async () => {
    const roles = documentedRoles("The key", "the project", "Mint");
    await limitCaller(live.sandbox, { [project]: roles }, installerKey.client_email);
    expect((await run("apply --yes")).diagnostics).toEqual([]);
    expect(await oc("get", "configmap", "web", "-n", "web", "-o", "jsonpath={.data.values}")).toBe(
      '{"greeting":"hello"}',
    );
    expect(await oc("adm", "upgrade")).toContain("Cluster version is 4.19.3");
  });

  test("plan nothing at or past the floor, and show the release that each really runs", async () => {
    await canary.recommend("4.19.9");
    await prod.settle("4.19.7");
    // An earlier upgrade of prod was forced by hand.
    await prod.edit({ desiredUpdate: { ...releaseOf("4.19.7"), force: true } });
    expect(await run("plan")).toMatchObject({ changes: [], diagnostics: [] });
    expect((await run("status")).clusters).toMatchObject([
      { state: "ready", version: "4.19.3" },
      { state: "ready", version: "4.19.7" },
    ]);
  });

  test("are not upgraded while an operator of the first is degraded, which status shows", async () => {
    describeFleet("4.20");
    await canary.reportIngress(condition("Degraded=True", "1 of 2 routers is ready", 60));
    const said = "the operator ingress is degraded: 1 of 2 routers is ready";
    expect((await statusOfCanary()).clusters).toMatchObject([
      { state: "partial", detail: said, outputs: { degradedOperators: "ingress" } },
    ]);
    const result = await run("apply --yes");
    expect(errorsOf(result)).toMatchObject([{ code: "openshift-upgrade", cluster: "canary", notes: [said] }]);
    expect(result.outcomes).toEqual([
      { name: "canary", state: "failed" },
      { name: "prod", state: "blocked" },
    ]);
    expect(await canary.spec()).toEqual({ clusterID: expect.any(String), channel: "stable-4.19" });
    await canary.reportIngress(condition("Degraded=False"));
  });

  const underWay = {
    desired: releaseOf("4.20.10"),
    history: historyOf(["4.20.10", "Partial"], ["4.19.3", "Completed"]),
    conditions: [condition("Progressing=True", "Working towards 4.20.10: 106 of 900 done (11% complete)")],
  };

  test("the first gets its new channel, is asked for the newest recommended release, and is followed until a kill", async () => {
    const command = start("apply --yes");
    await specWhere(canary, command, ({ channel }) => channel === "stable-4.20");
    await canary.recommend("4.19.9", "4.20.10", "4.20.9");
    const spec = await specWhere(canary, command, ({ desiredUpdate }) => desiredUpdate);
    expect(spec.desiredUpdate).toEqual({ ...releaseOf("4.20.10"), force: false });
    await canary.report(underWay);
    await command.sees(/106 of 900 done/);
    process.kill(-command.child.pid, "SIGKILL");
    await command.finished;
    expect((await statusOfCanary()).clusters).toMatchObject([
      { state: "partial", version: "4.19.3", outputs: { upgradingTo: "4.20.10" } },
    ]);
    expect(await oc("adm", "upgrade")).toContain("An upgrade is in progress. Working towards 4.20.10");
  });

  test("the next run follows the same upgrade, and stops when the cluster stays degraded", async () => {
    await canary.recommend("4.20.11");
    const command = start("apply --yes");
    await command.sees(/106 of 900 done/);
    await canary.reportIngress(condition("Degraded=True", "no router is ready", 50));
    await canary.report({
      conditions: [...underWay.conditions, condition("Failing=True", "Cluster operator ingress is degraded", 11)],
    });
    const { code, stderr } = await command.finished;
    expect(code).toBe(1);
    expect(stderr).toContain("the upgrade of canary to 4.20.10 is stuck");
    expect(stderr).toContain("no router is ready");
    expect((await canary.spec()).desiredUpdate.version).toBe("4.20.10");
    expect((await prod.spec()).channel).toBe("stable-4.19");
  });

  test("it waits through brief trouble and for the workers, and only then upgrades the second, without force", async () => {
    await canary.reportIngress(condition("Degraded=False"));
    await canary.report({ conditions: [...underWay.conditions, condition("Failing=True", "a blip", 1)] });
    await canary.reportWorkers(1);
    await prod.edit({ channel: "stable-4.20" });
    await prod.recommend("4.20.10");
    const command = start("apply --yes");
    await command.sees(/106 of 900 done/);
    await canary.settle("4.20.10");
    await command.sees(/has updated 1 of 2 nodes/);
    // The plan has named prod's release, so one that comes out meanwhile is not taken.
    await prod.recommend("4.20.10", "4.20.11");
    expect((await prod.spec()).desiredUpdate.version).toBe("4.19.7");
    await canary.reportWorkers(2);
    const spec = await specWhere(prod, command, ({ desiredUpdate }) => desiredUpdate.version !== "4.19.7");
    expect(spec.desiredUpdate).toEqual({ ...releaseOf("4.20.10"), force: false });
    await prod.settle("4.20.10");
    expect(await command.finished).toMatchObject({ code: 0 });
    expect(await run("plan")).toMatchObject({ changes: [], diagnostics: [] });
  });

  test("a release that is not recommended is warned of, and not requested", async () => {
    describeFleet("4.20", { version: "4.20.12" });
    const result = await run("apply --yes");
    expect(upgradesIn(result)).toMatchObject([{ cluster: "canary", name: "4.20.12" }]);
    expect(errorsOf(result)).toMatchObject([{ message: "canary has no recommended upgrade to 4.20.12" }]);
    expect((await canary.spec()).desiredUpdate.version).toBe("4.20.10");
  });

  test("an API with another certificate, which no longer knows the install's admin, is reached with two keys", async () => {
    // The other server has its own certificate and its own administrators.
    const [own, other] = live.servers;
    live.routes.set(own.endpoint, other);
    const hintNow = async () => (await statusOfCanary()).diagnostics[0]?.hint;
    describeFleet("4.20");
    expect(await hintNow()).toContain("`apiCa`");
    box.write("ca.pem", other.caPem);
    describeFleet("4.20", { apiCa: "ca.pem" });
    expect(await hintNow()).toContain("`adminKubeconfig`");
    box.write("admin", JSON.stringify(kubeconfigOf([{ ...other.access, server: own.url }])));
    describeFleet("4.20", { apiCa: "ca.pem", adminKubeconfig: { fromFile: "admin" } });
    expect(await statusOfCanary()).toMatchObject({ diagnostics: [], clusters: [{ version: "4.20.10" }] });
    expect(await oc("get", "clusterversion", "version", "-o", "jsonpath={.spec.channel}")).toBe("stable-4.20");
  });
});

describe("a rehearsal of a stored 4.21 cluster", () => {
  function withVersion(version: string) {
    const box = workspace(storedFiles("0.1.0"));
    box.write("keelyard.yaml", `${box.read("keelyard.yaml").trimEnd()}\n    version: "${version}"\n`);
    return box;
  }

  test("plans the upgrade from the record, and says that it skips the cluster", async () => {
    const { changes, skipped } = await withVersion("4.22").json("plan --sandbox");
    expect(changes).toMatchObject([
      { type: "openshift_upgrade", fields: [{ before: "4.21.0-stand-in", after: "4.22" }] },
    ]);
    expect(JSON.stringify(skipped)).toContain("read the cluster's version");
  });

  test("refuses to skip a minor", async () => {
    expect(errorsOf(await withVersion("4.23").json("plan --sandbox"))).toMatchObject([
      { code: "openshift-upgrade", path: "clusters.ocp.version", hint: expect.stringContaining('"4.22"') },
    ]);
  });
});

import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { connect } from "node:net";
import { pipeline } from "node:stream";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { type ApiServer, hasApiServer, startApiServer } from "../support/api-server.ts";
import { type Workspace, workspace } from "../support/cli.ts";
import { type Json, startSandbox, type TestSandbox } from "../support/sandbox.ts";
import { small, tag } from "./fleets.ts";
import { ask, clientAsk, isApproved, servingAsk } from "./kubelet.ts";
import { computeRows, errorsOf, filesUnder } from "./rehearsal.ts";

// No --sandbox: Keelyard runs an installer, reads real secrets, keeps state in a bucket and talks to a real API server.
describe.skipIf(!(await hasApiServer()))("outside a rehearsal", () => {
  const project = "example-project";
  const secrets = { pull: "cHVsbC1zZWNyZXQtdG9rZW4=", key: "the-installers-private-key" };
  const first = workspace();
  const second = workspace();
  const outputs: string[] = [];
  let sandbox: TestSandbox;
  let server: ApiServer;
  let env: Record<string, string>;
  let infraId: string;
  let tunnels = 0;

  const proxy = createServer().on("connect", (request, socket) => {
    if (request.url !== server.endpoint) return socket.destroy();
    tunnels++;
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    pipeline(socket, connect(Number(new URL(server.url).port), "127.0.0.1"), socket, () => {});
  });

  function describeFleet(box: Workspace, changes: Json = {}, state: Json = { passphrase: { fromEnv: "PASSPHRASE" } }) {
    const cluster = {
      installer: fileURLToPath(new URL("openshift-install.mjs", import.meta.url)),
      version: "4.21",
      apiProxy: `http://127.0.0.1:${(proxy.address() as Json).port}`,
      credentials: { key: { fromEnv: "INSTALLER_KEY" } },
      addons: {
        manifests: { hello: { objects: [{ apiVersion: "v1", kind: "ConfigMap", metadata: { name: "hello" } }] } },
      },
      ...changes,
    };
    box.write(
      "keelyard.yaml",
      stringify({ ...parse(small(cluster)), state: { gcs: { bucket: "example-state" }, ...state } }),
    );
  }

  async function run(box: Workspace, command: string, more = {}) {
    const { stdout, stderr } = await box.run(`${command} --json`, { env: { ...env, ...more } });
    outputs.push(stdout, stderr);
    return JSON.parse(stdout);
  }

  const machineOf = async (worker: string) =>
    (await computeRows(sandbox, "instances")).find(({ name }) => name === `${infraId}-${worker}`);
  const nodeOf = (worker: string) => server.kube.find<Json>(`/api/v1/nodes/${infraId}-${worker}`);

  async function playKubelet(worker: string, hasEnded: () => unknown) {
    const { name, networkInterfaces } = await machineOf(worker);
    for (const asked of [clientAsk(name), servingAsk(name, networkInterfaces[0].networkIP)]) {
      const request = await ask(server, asked);
      while (!hasEnded() && !(await isApproved(server, request))) await sleep(500);
      await server.addNode(name);
    }
  }

  beforeAll(async () => {
    const subject = ["-subj", "/O=system:masters/CN=system:admin", "-keyout", "admin.key", "-out", "admin.crt"];
    execFileSync("openssl", ["req", "-x509", "-newkey", "rsa:2048", "-nodes", ...subject], {
      cwd: first.dir,
      stdio: "pipe",
    });
    server = await startApiServer({ flags: [`--client-ca-file=${first.path("admin.crt")}`] });
    await once(proxy.listen(0, "127.0.0.1"), "listening");
    const gcp = {
      projects: [{ id: project, services: ["compute"] }],
      buckets: [{ project: "example-admin", name: "example-state" }],
    };
    sandbox = await startSandbox({ seed: { gcp, openshift: { tags: [tag] } } });
    const encoded = (name: string) => Buffer.from(first.read(name)).toString("base64");
    env = {
      ...sandbox.env,
      KEELYARD_INSTALLER_ENDPOINT: "",
      STAND_IN_ENDPOINT: sandbox.env.KEELYARD_INSTALLER_ENDPOINT ?? "",
      PASSPHRASE: "a passphrase that is long enough",
      OPENSHIFT_PULL_SECRET: JSON.stringify({ auths: { "quay.io": { auth: secrets.pull } } }),
      INSTALLER_KEY: JSON.stringify({ type: "service_account", private_key: secrets.key }),
      CLUSTER_KUBECONFIG: stringify({
        clusters: [{ cluster: { server: server.url, "certificate-authority-data": server.access.caData } }],
        users: [{ user: { "client-certificate-data": encoded("admin.crt"), "client-key-data": encoded("admin.key") } }],
      }),
    };
  });

  afterAll(async () => {
    await Promise.all([first.remove(), second.remove()]);
    await Promise.all([server.close(), sandbox.close()]);
    proxy.close();
  });

  test("reports all that an install lacks at once, before anything is made", async () => {
    const box = workspace();
    describeFleet(box, { version: "4.20", tags: [{ ...tag, value: "absent" }] }, {});
    await sandbox.control("POST", "gcp/denied-permissions", {
      resource: `projects/${project}`,
      permissions: ["iam.serviceAccounts.signBlob"],
    });
    await sandbox.setQuotas(project, "us-central1", { SSD_TOTAL_GB: 383 });
    const result = await run(box, "apply --yes", { OPENSHIFT_PULL_SECRET: secrets.pull });
    expect(
      errorsOf(result)
        .map(({ code }: Json) => code)
        .sort(),
    ).toEqual([
      ...["openshift-assets", "openshift-credentials", "openshift-pull-secret", "openshift-tag", "openshift-version"],
      "quota-exceeded",
    ]);
    expect((await sandbox.writes()).filter(({ id }) => !id.startsWith("storage.objects."))).toEqual([]);
    await sandbox.control("POST", "gcp/denied-permissions", { resource: `projects/${project}`, permissions: [] });
    await sandbox.setQuotas(project, "us-central1", { SSD_TOTAL_GB: 384 });
  });

  test("killed while it approves certificates, it leaves its place in the state", async () => {
    describeFleet(first);
    const { child, sees, finished } = first.start("apply --yes", { env });
    await sees(/approve the workers' certificates/);
    process.kill(-child.pid, "SIGKILL");
    outputs.push((await finished).stdout, (await finished).stderr);
    const [{ outputs: found }] = (await run(first, "status")).clusters;
    expect(found.stage).toBe("certificates");
    infraId = found.infraId;
  });

  test("a second machine carries on: it approves our workers, publishes the router and installs the add-ons", async () => {
    for (const name of ["keelyard.yaml", "keelyard.lock.yaml"]) second.write(name, first.read(name));
    const { kube } = server;
    const services = "/api/v1/namespaces/openshift-ingress/services";
    await kube.call("POST", "/api/v1/namespaces", { metadata: { name: "openshift-ingress" } });
    await kube.call("POST", services, {
      metadata: { name: "router-default" },
      spec: { type: "LoadBalancer", ports: [{ port: 443 }] },
    });
    await kube.call("PATCH", `${services}/router-default/status`, {
      status: { loadBalancer: { ingress: [{ ip: "203.0.113.9" }] } },
    });
    await server.addNode(`${infraId}-master-0`);
    const intruder = await ask(server, clientAsk(`${infraId}-worker-9`));

    let result: Json;
    const applying = run(second, "apply --yes").then((ended) => (result = ended));
    for (const worker of ["worker-0", "worker-1"]) await playKubelet(worker, () => result);
    expect(errorsOf(await applying)).toEqual([]);
    expect([await isApproved(server, intruder), tunnels > 0]).toEqual([false, true]);
    expect((await run(second, "status")).clusters).toMatchObject([{ state: "ready", outputs: { infraId } }]);
    const records = Object.values((await sandbox.world())["gcp/dns-records"]).filter(({ name }) =>
      name.startsWith("*.apps."),
    );
    expect(records.map(({ rrdatas }) => rrdatas)).toEqual([["203.0.113.9"], ["203.0.113.9"]]);
    expect(await kube.find("/api/v1/namespaces/default/configmaps/hello")).toBeDefined();
  });

  test("uncordons a worker whose replacement was killed and is no longer asked for", async () => {
    await sandbox.inject({ call: "compute.instances.delete", effect: "hang-before" });
    const { child, finished } = second.start("apply --yes --replace ocp/worker-1 --allow-delete ocp/worker", { env });
    const ended = new AbortController();
    void finished.then(() => ended.abort());
    expect(await sandbox.hung(ended.signal)).toBeDefined();
    process.kill(-child.pid, "SIGKILL");
    await finished;
    await sandbox.clearFaults();
    expect((await nodeOf("worker-1")).spec.unschedulable).toBe(true);
    expect(errorsOf(await run(second, "apply --yes"))).toEqual([]);
    expect((await nodeOf("worker-1")).spec.unschedulable).toBeUndefined();
    expect((await run(second, "plan")).changes).toEqual([]);
  });

  test("replaces named workers one at a time, and leaves the second alone until the first has joined", async () => {
    const before = { "worker-0": await machineOf("worker-0"), "worker-1": await machineOf("worker-1") };
    let result: Json;
    const command = "apply --yes --replace ocp/worker-0,ocp/worker-1 --allow-delete ocp/worker";
    const applying = run(second, command).then((ended) => (result = ended));
    for (const [worker, old] of Object.entries(before)) {
      while (!result && ((await machineOf(worker)) ?? old).id === old.id) await sleep(200);
      expect(await nodeOf(worker)).toBeUndefined();
      const other = worker === "worker-0" ? "worker-1" : "worker-0";
      expect((await nodeOf(other)).spec.unschedulable).toBeUndefined();
      await playKubelet(worker, () => result);
    }
    expect(errorsOf(await applying)).toEqual([]);
    expect((await run(second, "plan")).changes).toEqual([]);
  });

  test("drains a worker that goes, and deletes its Node", async () => {
    const pods = "/api/v1/namespaces/default/pods";
    const spec = {
      nodeName: `${infraId}-worker-1`,
      terminationGracePeriodSeconds: 0,
      containers: [{ name: "web", image: "web" }],
    };
    await server.kube.call("POST", pods, { metadata: { name: "web" }, spec });
    describeFleet(second, { nodePools: { worker: { count: 1 } } });
    expect(errorsOf(await run(second, "apply --yes"))).toEqual([]);
    expect(await server.kube.list(pods)).toEqual([]);
    const nodes = await server.kube.list<Json>("/api/v1/nodes");
    expect(nodes.map(({ metadata }) => metadata.name)).toEqual([`${infraId}-master-0`, `${infraId}-worker-0`]);
  });

  test("let no secret reach its output, an export, a working file or the bucket in clear", async () => {
    expect(errorsOf(await run(second, "export out"))).toEqual([]);
    const [{ password }] = (await second.json("console-login", { env })).logins;
    const stored = Object.values((await sandbox.world())["gcp/object-contents"]).map((content) =>
      Buffer.from(content, "base64").toString(),
    );
    const texts = [...outputs, ...stored, ...filesUnder(second.dir).map((path) => readFileSync(path, "utf8"))];
    for (const secret of [secrets.pull, secrets.key, password, "X-Goog-Signature", "certificateAuthorities"]) {
      expect(texts.filter((text) => text.includes(secret)).length, secret).toBe(0);
    }
  });
});

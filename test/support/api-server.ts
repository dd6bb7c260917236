import { generateKeyPairSync, randomUUID } from "node:crypto";
import { closeSync, mkdtempSync, openSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { execa } from "execa";
import { type ClusterAccess, kubeconfigOf } from "../../src/kubernetes/access.ts";
import { kubeClient } from "../../src/kubernetes/client.ts";
import { program } from "./programs.ts";

/** For `describe.skipIf(!(await hasApiServer()))`. Installs the two programs the first time. */
export async function hasApiServer(): Promise<boolean> {
  return Boolean((await program("etcd")) && (await program("kube-apiserver")));
}

/** A loopback port on which nothing listens. */
export function freePort(): Promise<number> {
  return new Promise((resolve) => {
    const probe = createServer().listen(0, "127.0.0.1", () => {
      const { port } = probe.address() as { port: number };
      probe.close(() => resolve(port));
    });
  });
}

async function writeKeys(dir: string) {
  const { privateKey } = generateKeyPairSync("ec", { namedCurve: "P-256" });
  writeFileSync(join(dir, "key.pem"), privateKey.export({ type: "sec1", format: "pem" }));
  const names = ["-subj", "/CN=test-cluster", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"];
  await execa("openssl", ["req", "-x509", "-key", "key.pem", "-out", "cert.pem", "-days", "2", ...names], { cwd: dir });
  return readFileSync(join(dir, "cert.pem"), "utf8");
}

/**
 * A real kube-apiserver and etcd on loopback. No controller or kubelet runs, so no pod starts and nothing is collected.
 * `tokens` are admitted as administrators, besides its own. `flags` go to kube-apiserver.
 */
export async function startApiServer({ tokens = [], flags = [] }: { tokens?: string[]; flags?: string[] } = {}) {
  const dir = mkdtempSync(join(tmpdir(), "keelyard-api-server-"));
  const token = randomUUID();
  const caPem = await writeKeys(dir);
  const users = [token, ...tokens].map((each, index) => `${each},admin${index},${index},system:masters\n`);
  writeFileSync(join(dir, "tokens.csv"), users.join(""));
  const port = await freePort();
  const log = openSync(join(dir, "log"), "a");
  const launch = async (name: string, args: string[]) => ({
    // biome-ignore lint/suspicious/noExplicitAny: execa's types know only the descriptors 1 to 9
    child: execa((await program(name)) ?? name, args, { cwd: dir, stdio: ["ignore", log, log] as any, reject: false }),
  });
  // Sockets in its own folder need no ports; etcd takes their names only in the form of HOST:PORT.
  const children = [
    await launch("etcd", [
      ...["--data-dir=etcd", "--unsafe-no-fsync", "--log-level=error"],
      ...["--listen-client-urls=unix://client:0", "--advertise-client-urls=unix://client:0"],
      ...["--listen-peer-urls=unix://peer:0", "--initial-advertise-peer-urls=unix://peer:0"],
      "--initial-cluster=default=unix://peer:0",
    ]),
    await launch("kube-apiserver", [
      `--etcd-servers=unix://${dir}/client:0`,
      ...["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none"],
      ...[`--secure-port=${port}`, "--tls-cert-file=cert.pem", "--tls-private-key-file=key.pem"],
      ...["--token-auth-file=tokens.csv", "--authorization-mode=RBAC", "--service-cluster-ip-range=10.96.0.0/16"],
      ...["--service-account-key-file=key.pem", "--service-account-signing-key-file=key.pem"],
      ...["--service-account-issuer=https://kubernetes.default.svc", "--enable-priority-and-fairness=false"],
      "--disable-admission-plugins=ServiceAccount,StorageObjectInUseProtection",
      ...flags,
    ]),
  ].map(({ child }) => child);
  closeSync(log);

  const url = `https://127.0.0.1:${port}`;
  const access: ClusterAccess = {
    context: "test-cluster",
    server: url,
    caData: Buffer.from(caPem).toString("base64"),
    user: { token },
    credentials: async () => ({ token }),
  };
  const kube = kubeClient(access, { signal: new AbortController().signal });
  const kubeconfig = join(dir, "kubeconfig");
  writeFileSync(kubeconfig, JSON.stringify(kubeconfigOf([access])), { mode: 0o600 });

  async function close() {
    for (const child of children) child.kill("SIGKILL");
    await Promise.all([...children, kube.close()]);
    rmSync(dir, { recursive: true, force: true });
  }

  const answers = (path: string) => kube.call("GET", path, undefined, { attempts: 1 }).then(Boolean, () => false);
  while (!((await answers("/readyz")) && (await answers("/api/v1/namespaces/default")))) {
    if (children.some((child) => child.exitCode !== null || child.signalCode !== null)) {
      const said = readFileSync(join(dir, "log"), "utf8").slice(-2000);
      await close();
      throw new Error(`the API server did not start:\n${said}`);
    }
    await sleep(250);
  }

  /** Registers a node, or changes whether it is Ready, as its kubelet would. */
  async function addNode(name: string, ready = true) {
    const path = `/api/v1/nodes/${name}`;
    if (!(await kube.find(path))) await kube.call("POST", "/api/v1/nodes", { metadata: { name } });
    const condition = { type: "Ready", status: ready ? "True" : "False", message: ready ? "ready" : "not ready" };
    await kube.call("PATCH", `${path}/status`, { status: { conditions: [condition] } });
  }

  return { url, endpoint: `127.0.0.1:${port}`, caPem, token, access, kube, kubeconfig, addNode, close };
}

export type ApiServer = Awaited<ReturnType<typeof startApiServer>>;

import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type LabFleet, labFleet, nodesOf } from "../support/hosts/cluster.ts";
import { eventually, type Lab, lacksTestHosts, openLab, type TestHost } from "../support/hosts/lab.ts";
import { extraSource, publishPackage } from "../support/hosts/packages.ts";
import type { Json } from "../support/sandbox.ts";

const addresses = ["192.0.2.11", "192.0.2.12", "192.0.2.13"];
const allReady = ["cp1 Ready v1.34.3", "cp2 Ready v1.34.3", "cp3 Ready v1.34.3"];
const keyFile = "/etc/kubernetes/pki/encryption.json";

/** The value that etcd has now for the Secret `old`. */
const storedSecret = `cd /etc/kubernetes/pki/etcd
  curl -fsS --cacert ca.crt --cert peer.crt --key peer.key https://127.0.0.1:2379/v3/kv/range \
    -d '{"key":"${btoa("/registry/secrets/default/old")}"}' | sed 's/.*"value":"//; s/".*//' | base64 -d | tr -cd '[:print:]'`;

// The tests share one cluster, and each starts where the last left it.
describe.skipIf(lacksTestHosts())("encrypting and patching three control planes that run", () => {
  let lab: Lab;
  let fleet: LabFleet;
  let planes: TestHost[];
  const codes = async (line: string) => (await fleet.refused(line)).map(({ code }) => code);
  const onEach = (script: string) => Promise.all(planes.map((host) => host.run(script)));
  const word = (host: TestHost) =>
    host.run(`kubectl --server https://${host.address}:6443 get secret old -o jsonpath={.data.word} | base64 -d`);

  /** Reads the Secret from every API server until `work` has ended. Gives the fewest that answered in one round. */
  async function fewestAnswers(work: () => Promise<unknown>): Promise<number> {
    const kubeconfig = `${lab.dir}/kubeconfig`;
    await lab.keelyard(["kubeconfig"], { stdout: { file: kubeconfig } });
    const round = `sleep 3; for address in ${addresses.join(" ")}; do
      kubectl --kubeconfig ${kubeconfig} --server https://$address:6443 --request-timeout 20s \
        get --raw /api/v1/namespaces/default/secrets/old 2>&1; echo; done`;
    let isOver = false;
    let fewest = addresses.length;
    const asking = (async () => {
      while (!isOver) {
        const answers = `${(await lab.exec("bash", ["-c", round])).stdout}`;
        expect(answers).not.toMatch(/transform|encrypted data/);
        fewest = Math.min(fewest, answers.split('"word":').length - 1);
      }
    })();
    await Promise.all([asking, work().finally(() => (isOver = true))]);
    return fewest;
  }

  beforeAll(async () => {
    lab = await openLab();
    await lab.balance(addresses);
    planes = [];
    for (const [index, address] of addresses.entries())
      planes.push(await lab.boot({ name: `cp${index + 1}`, address }));
    await publishPackage(lab, { name: "probe", version: "1" });
    fleet = labFleet(lab, {
      controlPlane: { endpoint: "192.0.2.1", hosts: addresses },
      node: { files: extraSource, packages: ["probe"] },
      encryptSecrets: false,
      auditLog: false,
    });
    await fleet.run("apply --yes");
    await planes[0].run("kubectl create secret generic old --from-literal word=secret-4c2e");
  });
  afterAll(() => lab?.close());

  test("encryption and the audit log are turned on, and no API server meets a Secret that it can't read", async () => {
    expect(await planes[0].run(storedSecret)).toContain("secret-4c2e");
    fleet.edit({ encryptSecrets: true, auditLog: { maxSize: "50M" } });
    expect(await fewestAnswers(() => fleet.run("apply --yes"))).toBeGreaterThan(0);
    expect(await nodesOf(planes[0])).toEqual(allReady);
    expect(await planes[0].run(storedSecret)).toMatch(/^k8s:enc:secretbox:v1:key1:/);
    for (const host of planes) expect(await word(host)).toBe("secret-4c2e");
    expect(await onEach("grep -c secret-4c2e /var/lib/etcd/member/snap/db || true")).toEqual(["0", "0", "0"]);
    await onEach("grep -qF /secrets/old /var/log/kubernetes/audit/audit.log");
    expect(await fleet.pending()).toEqual([]);
  });

  test("a key that is gone from every control plane is never made anew, and no backup goes without it", async () => {
    await onEach(`mv ${keyFile} /root`);
    expect(await codes("apply --yes")).toEqual(["encryption-key"]);
    expect(await codes("backup edge --out keyless.backup")).toContain("encryption-key");
    await onEach(`mv /root/encryption.json ${keyFile}`);
  });

  test("a patch reboots one at a time and holds Kubernetes, also when it is killed half-way", async () => {
    await publishPackage(lab, { name: "probe", version: "2", needsReboot: true });
    await publishPackage(lab, { name: "kubectl", version: "9" });
    await planes[0].run("apt-mark unhold kubectl");
    await onEach("touch /run/first-boot");
    const declined = await fleet.start("patch").result;
    expect(declined.errors).toMatchObject([{ code: "not-approved" }]);
    expect(declined.changes.map(({ reason }: Json) => reason.split(";")[0])).toEqual(
      addresses.map(() => "1 package: probe"),
    );
    expect(await onEach("find /etc /var/lib/apt /var/cache/apt /var/tmp -type f -newer /run/first-boot")).toEqual([
      "",
      "",
      "",
    ]);

    const watching = new AbortController();
    const rebooting = Promise.all(planes.map((host) => host.followReboots(watching.signal)));
    const fewest = await fewestAnswers(async () => {
      const killed = fleet.start("patch --yes");
      await eventually(
        async () => killed.child.exitCode ?? expect(killed.progress()).toContain(`reboot ${addresses[1]}`),
        900,
      );
      killed.child.kill("SIGKILL");
      expect(await killed.result).toMatchObject({ errors: [], exitCode: undefined });
      const { patched } = await fleet.run("patch --yes");
      expect(patched.map(({ machine }: Json) => machine)).toEqual(addresses.slice(1));
    }).finally(() => watching.abort());
    await rebooting;

    expect(fewest).toBeGreaterThan(0);
    expect(await onEach("cat /usr/share/probe; ls /run/first-boot /usr/share/kubectl 2>/dev/null || true")).toEqual([
      "2",
      "2",
      "2",
    ]);
    expect(await nodesOf(planes[0])).toEqual(allReady);
    expect((await fleet.run("patch --yes")).changes).toEqual([]);
    expect((await fleet.run("history")).runs.map(({ command, ok }: Json) => `${command} ${ok}`).slice(0, 2)).toEqual([
      "patch true",
      "patch false",
    ]);
  });

  test("status names a node whose service runs a library that has been replaced", async () => {
    await planes[1].run(
      "library=$(realpath /usr/lib/*/libwrap.so.0); cp $library $library.new; mv $library.new $library",
    );
    const { clusters, diagnostics } = await fleet.run("status");
    expect(clusters).toMatchObject([{ state: "ready", outputs: { rebootDue: addresses[1] } }]);
    expect(diagnostics).toMatchObject([{ code: "reboot-due" }]);
  });

  test("the Secret survives a backup, and a restore onto a new machine", async () => {
    await fleet.run("backup edge --out edge.backup");
    for (const host of planes) await host.destroy();
    planes = [await lab.boot({ name: "cp1", address: addresses[0] })];
    fleet.edit({ controlPlane: { hosts: [addresses[0]] } });
    await fleet.run(`restore edge --from edge.backup --yes --allow-delete edge --replace ${addresses[0]}`);
    expect(await word(planes[0])).toBe("secret-4c2e");
    expect(await planes[0].run("grep -rl secret-4c2e /var/lib/etcd || true")).toBe("");
    expect(await fleet.pending()).toEqual([]);
  });

  test("turning encryption off needs the cluster's name, and leaves the Secret readable", async () => {
    fleet.edit({ encryptSecrets: false });
    expect(await codes("apply --yes")).toEqual(["delete-not-allowed"]);
    await fleet.run("apply --yes --allow-delete edge");
    expect(await planes[0].run(storedSecret)).toContain("secret-4c2e");
    expect(await fleet.pending()).toEqual([]);
  });
});

import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type LabFleet, labFleet, nodesOf } from "../support/hosts/cluster.ts";
import { eventually, type Lab, lacksTestHosts, openLab, type TestHost } from "../support/hosts/lab.ts";

const cloudInitFile = "/etc/cloud/cloud.cfg.d/99-keelyard.cfg";
const copies = "/var/lib/keelyard/before-restore";
const restore = "restore edge --yes --allow-delete edge --from";

// The tests share one cluster, and each starts where the last left it.
describe.skipIf(lacksTestHosts())("the safety rules, on one control plane and one worker", () => {
  let lab: Lab;
  let fleet: LabFleet;
  let cp: TestHost, worker: TestHost;
  const codes = async (line: string) => (await fleet.refused(line)).map(({ code }) => code);
  const status = async () => (await fleet.start("status").result).clusters[0];

  beforeAll(async () => {
    lab = await openLab();
    cp = await lab.boot({ name: "cp", address: "192.0.2.11" });
    worker = await lab.boot({ name: "worker", address: "192.0.2.21" });
    await cp.run("mkdir -p /etc/cloud/cloud.cfg.d");
    fleet = labFleet(lab, {
      controlPlane: { hosts: [cp.address] },
      nodePools: { general: { hosts: [worker.address] } },
    });
    await fleet.run("apply --yes");
  });
  afterAll(() => lab?.close());

  test("a cluster is ready as soon as apply has ended", async () => {
    expect(await cp.run("kubectl -n kube-system get deployment coredns -o jsonpath={.status.readyReplicas}")).toBe("2");
    expect(await status()).toMatchObject({ state: "ready" });
  });

  test("cloud-init is told to keep the host keys, on a new machine and on one that has joined", async () => {
    expect(await cp.run(`tail -n 1 ${cloudInitFile}`)).toBe("ssh_deletekeys: false");
    await worker.run("mkdir -p /etc/cloud/cloud.cfg.d");
    expect(await fleet.pending()).toEqual([`update cloud_init ${worker.address}`]);
    await fleet.run("apply --yes");
    expect(await worker.run(`tail -n 1 ${cloudInitFile}`)).toBe("ssh_deletekeys: false");
  });

  test("plan, status and a declined apply write nothing on a machine", async () => {
    await cp.run("rm -rf /root/.kube; touch /run/before");
    fleet.edit({ backups: { schedule: "daily" } });
    await fleet.run("plan");
    await fleet.run("status");
    expect(await codes("apply")).toEqual(["not-approved"]);
    fleet.edit({ backups: null });
    expect(await cp.run("find /etc /home /root /usr/local /run/keelyard -newer /run/before")).toBe("");
  });

  test("a changed host key is pinned only by an approved --trust-host-key, and nothing is rebuilt", async () => {
    const node = "kubectl get node worker -o jsonpath={.metadata.uid}";
    const uid = await cp.run(node);
    const fingerprint = await worker.run(`rm /etc/ssh/ssh_host_*; ssh-keygen -A >/dev/null; systemctl restart ssh
      ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub | cut -d ' ' -f 2`);
    expect(await fleet.refused("apply --yes")).toMatchObject([
      { code: "host-key-changed", hint: expect.stringContaining(`apply --trust-host-key ${worker.address}`) },
    ]);
    expect(await codes("apply --yes --trust-host-key cp")).toEqual(["host-key-changed"]);
    expect(await fleet.pending("--trust-host-key worker")).toEqual([
      `update ssh_host_key ${worker.address} ${fingerprint}`,
    ]);
    expect(await codes("apply --trust-host-key worker")).toEqual(["not-approved"]);
    expect(await codes("plan")).toEqual(["host-key-changed"]);
    await fleet.run("apply --yes --trust-host-key worker");
    expect(await fleet.pending()).toEqual([]);
    expect(await cp.run(node)).toBe(uid);
  });

  test("a kube-proxy that crashes fails each apply with its own words, and status says so", async () => {
    // The test hosts' image of kube-proxy holds no iptables.
    fleet.edit({
      overrides: { kubeadm: { kubeProxy: { mode: "iptables" } } },
      timeouts: { ready: "150s" },
    });
    const [failure] = await fleet.refused("apply --yes");
    expect(failure.code).toBe("system-pods-not-ready");
    expect(failure.notes.join("\n")).toMatch(/kube-proxy-\w+ logged: .*iptables/);
    expect(await status()).toMatchObject({
      state: "partial",
      detail: expect.stringMatching(/^kube-proxy is not ready/),
    });
    fleet.edit({ timeouts: { ready: "15s" } });
    expect(await codes("apply --yes")).toEqual(["system-pods-not-ready"]);
    fleet.edit({ overrides: { kubeadm: { kubeProxy: { mode: "nftables" } } }, timeouts: { ready: null } });
    await fleet.run("apply --yes");
    expect(await status()).toMatchObject({ state: "ready" });
  });

  test("a deleted CoreDNS is not ready, and is installed again", async () => {
    await cp.run("kubectl -n kube-system delete deployment coredns --cascade=foreground");
    expect(await status()).toMatchObject({ state: "partial", detail: "DNS is not ready: it has no pod" });
    expect(await fleet.pending()).toEqual(["create kubeadm_addon coredns"]);
    await fleet.run("apply --yes");
    expect(await status()).toMatchObject({ state: "ready" });
  });

  test("settings that leave the file leave the nodes, and a flag that was added by hand stays", async () => {
    const flags = () => worker.run("pgrep -ax kubelet | grep -oE -- '--(max-pods|v)=[0-9]+' | sort | xargs");
    const pauseImage = () => worker.run("grep -o '[^\"]*/pause:' /etc/containerd/config.toml");
    const names = () => cp.run("openssl x509 -noout -ext subjectAltName -in /etc/kubernetes/pki/etcd/server.crt");
    await worker.run(`sed -i 's/"$/ --v=1"/' /var/lib/kubelet/kubeadm-flags.env`);
    const join = { nodeRegistration: { kubeletExtraArgs: [{ name: "max-pods", value: "42" }] } };
    const etcd = (serverCertSANs: string[] | null) => ({ etcd: { local: { serverCertSANs } } });
    fleet.edit({
      mirrors: { images: "images.example.com/other" },
      overrides: { kubeadm: { join, cluster: etcd(["etcd.example.com"]) } },
    });
    await fleet.run("apply --yes");
    expect(await flags()).toBe("--max-pods=42 --v=1");
    expect(await pauseImage()).toBe("images.example.com/other/pause:");
    expect(await names()).toContain("etcd.example.com");
    fleet.edit({
      mirrors: { images: "images.example.com/k8s" },
      overrides: { kubeadm: { join: null, cluster: etcd(null) } },
    });
    await fleet.run("apply --yes");
    expect(await flags()).toBe("--v=1");
    expect(await pauseImage()).toBe("images.example.com/k8s/pause:");
    expect(await names()).not.toContain("etcd.example.com");
    expect(await fleet.pending()).toEqual([]);
  });

  test("an old worker stays until the new one is Ready, also in the run after a failure", async () => {
    const newcomer = await lab.boot({ name: "newcomer", address: "192.0.2.22" });
    await newcomer.run("mv /etc/cni/net.d/10-lab.conflist /root");
    fleet.edit({ nodePools: { general: { hosts: [newcomer.address] } }, timeouts: { ready: "30s" } });
    expect(await codes("apply --yes")).toEqual(["node-not-ready"]);
    expect(await codes("apply --yes")).toEqual(["node-not-ready"]);
    expect(await nodesOf(cp)).toContain("worker Ready v1.34.3");
    fleet.edit({ nodePools: { general: { hosts: [worker.address] } }, timeouts: { ready: null } });
    await fleet.run("apply --yes");
    await newcomer.destroy();
  });

  test("a snapshot that etcd can't unpack resets nothing", async () => {
    await cp.run("kubectl create configmap earlier");
    await fleet.run("backup edge --out edge.backup");
    await cp.run("kubectl create configmap made-after-the-backup");
    const repack = `mkdir torn; cd torn; tar -xzf ../edge.backup; truncate -s -4096 etcd.db
      find backup.json etcd.db pki -type f -exec sha256sum {} + >SHA256SUMS; tar -czf ../torn.backup *`;
    await execa("sh", ["-ec", repack], { cwd: lab.dir });
    expect(await fleet.refused(`${restore} torn.backup`)).toMatchObject([
      { code: "host-step-failed", message: `unpacking the snapshot failed on ${cp.address}` },
    ]);
    await cp.run("kubectl get configmap made-after-the-backup");
    expect(await status()).toMatchObject({ state: "ready" });
  });

  test("an etcd image without etcdutl restores, and a second restore keeps the first one's safety copy", async () => {
    await fleet.run(`${restore} edge.backup`);
    const first = await cp.run(`ls ${copies}`);
    await fleet.run(`${restore} edge.backup`);
    expect(await cp.run("kubectl get configmaps -o name | grep -v kube-root")).toBe("configmap/earlier");
    expect(await cp.run(`ls ${copies} | wc -l`)).toBe("2");
    await cp.run(`grep -q made-after-the-backup ${copies}/${first}/etcd/member/snap/db`);
    await eventually(async () => expect(await nodesOf(cp)).toEqual(["cp Ready v1.34.3", "worker Ready v1.34.3"]));
    expect(await fleet.pending()).toEqual([]);
  });
});

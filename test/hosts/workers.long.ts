import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { serveCharts } from "../support/charts.ts";
import { fetchFrom, type LabFleet, labFleet, nodesOf, webServer } from "../support/hosts/cluster.ts";
import { eventually, type Lab, lacksTestHosts, openLab, type TestHost } from "../support/hosts/lab.ts";
import { tools } from "../support/programs.ts";

const [first, second, third] = ["192.0.2.21", "192.0.2.22", "192.0.2.23"];
const untouched = "[ ! -e /etc/keelyard ] && ! command -v kubeadm && echo untouched";

const boundVolume = `apiVersion: v1
kind: PersistentVolume
metadata: { name: data }
spec:
  accessModes: [ReadWriteMany]
  capacity: { storage: 1Gi }
  csi: { driver: nfs.csi.k8s.io, volumeHandle: data }
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: { name: data }
spec: { accessModes: [ReadWriteMany], resources: { requests: { storage: 1Gi } }, volumeName: data }`;

// The tests share one cluster, and each starts where the last left it.
describe.skipIf(lacksTestHosts())("one control plane with workers", () => {
  let lab: Lab;
  let fleet: LabFleet;
  let cp: TestHost, w1: TestHost, w2: TestHost, w3: TestHost;
  const workers = (...hosts: string[]) => fleet.edit({ nodePools: { general: { hosts } } });
  const codes = async (line: string) => (await fleet.refused(line)).map(({ code }) => code);

  beforeAll(async () => {
    await tools.helm();
    lab = await openLab();
    cp = await lab.boot({ name: "cp", address: "192.0.2.11" });
    w1 = await lab.boot({ name: "w1", address: first });
    w2 = await lab.boot({ name: "w2", address: second });
    w3 = await lab.boot({ name: "w3", address: third });
    await cp.run("sed -i '1i echo Welcome' /home/debian/.bashrc");
    fleet = labFleet(lab, {
      controlPlane: { virtualIp: "192.0.2.10", hosts: ["192.0.2.11"] },
      nodePools: { general: { hosts: [first, second] } },
      timeouts: { connect: "5s" },
    });
  });
  afterAll(() => lab?.close());

  test("unfit, taken and unreachable machines are all reported before anything changes", async () => {
    const machineId = await w2.run("cat /etc/machine-id");
    await w2.run(`hostname w1; echo ${await w1.run("cat /etc/machine-id")} >/etc/machine-id`);
    await w3.run("mkdir /etc/kubernetes; echo theirs >/etc/kubernetes/kubelet.conf");
    workers(first, second, third, "192.0.2.99");
    const errors = await fleet.refused("apply --yes");
    expect(errors.map(({ code, message }) => `${code}: ${message}`).sort()).toEqual([
      `host-duplicate: ${first} and ${second} have the same machine id, ${await w1.run("cat /etc/machine-id")}`,
      `host-duplicate: ${first} and ${second} have the same name, w1`,
      `host-taken: ${third} is already in another cluster`,
      expect.stringMatching(/^host-unreachable: 192.0.2.99 .*does not answer over SSH/),
    ]);
    for (const host of [cp, w1, w2, w3]) expect(await host.run(untouched)).toBe("untouched");
    await w2.run(`hostname w2; echo ${machineId} >/etc/machine-id`);
    await w3.run("rm -r /etc/kubernetes");
    workers(first, second);
  });

  test("a held dpkg lock and a dropped connection are got past, and a failed join is reported", async () => {
    await w1.run("apt-get -qq update; systemd-run -q apt-get -y -o 'DPkg::Pre-Invoke::=sleep 20' install runc");
    await eventually(() => w1.run("pgrep -x sleep"));
    // This kubelet gets its certificate and its Node, and then the join fails.
    await w2.run(
      `printf '#!/bin/sh\\n/usr/bin/kubeadm "$@" && [ "$1" != join ]\\n' >/usr/local/bin/kubeadm; chmod +x /usr/local/bin/kubeadm`,
    );
    const apply = fleet.start("apply --yes");
    await eventually(() => cp.run("pgrep -f 'kubeadm [i]nit'"), 900);
    await cp.run("kill -KILL $(pgrep -f '^sshd: debian')");
    const { errors, progress } = await apply.result;
    expect(progress).toContain("the connection to 192.0.2.11 broke");
    expect(errors).toMatchObject([{ code: "host-step-failed", message: `kubeadm join failed on ${second}` }]);
    expect(await cp.run("grep -l 'initialized successfully' /run/keelyard/*.log | wc -l")).toBe("1");
    expect(await w2.run("ls /etc/kubernetes")).toContain("kubelet.conf");
    expect((await fleet.run("status")).clusters[0].state).toBe("partial");
  });

  test("the next apply finishes the half-done join, and the one after changes nothing", async () => {
    await w2.run("rm /usr/local/bin/kubeadm");
    const { changes, progress } = await fleet.run("apply --yes");
    expect(changes).toContainEqual(expect.objectContaining({ name: second, reason: "an earlier join did not finish" }));
    expect(progress).not.toContain("start the first control plane");
    expect(await nodesOf(cp)).toEqual(["cp Ready v1.34.3", "w1 Ready v1.34.3", "w2 Ready v1.34.3"]);
    expect((await fleet.run("apply --yes")).changes).toEqual([]);
    expect((await fleet.run("status")).clusters).toMatchObject([
      { state: "ready", version: "1.34.3", outputs: { endpoint: "https://192.0.2.10:6443", nodes: "3 of 3 Ready" } },
    ]);
  });

  test("packages are held, no join token is left, and kube-vip has given up super-admin.conf", async () => {
    expect(await w1.run("apt-mark showhold")).toBe("kubeadm\nkubectl\nkubelet");
    expect(await cp.run("kubeadm token list")).not.toContain("keelyard");
    expect(await cp.run("kubectl -n kube-system get pod kube-vip-cp -o jsonpath={..hostPath.path}")).toBe(
      "/etc/kubernetes/admin.conf",
    );
  });

  test("a pod reaches a Service on another node by name", async () => {
    await cp.run(webServer("server", { nodeName: "w1" }));
    await cp.run(webServer("client", { nodeName: "w2" }));
    expect(await eventually(() => cp.run(fetchFrom("client", "server")))).toBe("hello");
    await cp.run("kubectl delete deployment server client --cascade=foreground");
  });

  test("a pool's labels and taints are set and removed, and other people's stay", async () => {
    const marks = () =>
      cp.run(
        "kubectl get node w1 -o jsonpath='{.metadata.labels.tier} {.metadata.labels.theirs} {.spec.taints[*].key}'",
      );
    await cp.run("kubectl label node w1 theirs=yes; kubectl taint node w1 theirs:PreferNoSchedule");
    fleet.edit({
      nodePools: { general: { labels: { tier: "web" }, taints: [{ key: "ours", effect: "PreferNoSchedule" }] } },
    });
    await fleet.run("apply --yes");
    expect(await marks()).toBe("web yes ours theirs");
    fleet.edit({ nodePools: { general: { labels: null, taints: null } } });
    await fleet.run("apply --yes");
    expect(await marks()).toBe(" yes theirs");
  });

  test("a stopped kubelet, a deleted Node and an edited containerd config are put right", async () => {
    await w1.run("systemctl stop kubelet; echo '# edited' >>/etc/containerd/config.toml");
    await cp.run("kubectl delete node w2");
    expect((await fleet.run("apply --yes")).changes).toMatchObject([
      { name: first, reason: "kubelet is not running", fields: [{ path: "containerd" }], drift: true },
      { name: second, reason: "its Node is gone" },
    ]);
    expect(await nodesOf(cp)).toEqual(["cp Ready v1.34.3", "w1 Ready v1.34.3", "w2 Ready v1.34.3"]);
    expect(await fleet.pending()).toEqual([]);
  });

  test("a node that is cut off from the API does not pass the health gate while it still shows as Ready", async () => {
    const renewal = "kubectl -n kube-node-lease get lease w1 -o jsonpath={.spec.renewTime}";
    // While another holds its lease, the controller manager marks no node as not Ready, however slow this run is.
    const otherLeader = JSON.stringify({ spec: { holderIdentity: "another", leaseDurationSeconds: 3600 } });
    await cp.run(`kubectl -n kube-system patch lease kube-controller-manager --type merge -p '${otherLeader}'`);
    await w1.run("ip route add blackhole 192.0.2.10/32; echo '# edited' >>/etc/containerd/config.toml");
    await eventually(async () => expect(Date.now() - Date.parse(await cp.run(renewal))).toBeGreaterThan(22_000));
    fleet.edit({ timeouts: { ready: "10s" } });
    const errors = await fleet.refused("apply --yes");
    await w1.run("ip route delete blackhole 192.0.2.10/32");
    fleet.edit({ timeouts: { ready: null } });
    await eventually(async () => expect(Date.now() - Date.parse(await cp.run(renewal))).toBeLessThan(10_000));
    await cp.run("kubectl -n kube-system delete lease kube-controller-manager");
    await eventually(() => cp.run("kubectl -n kube-system get lease kube-controller-manager"));
    await fleet.run("apply --yes");
    expect(errors).toMatchObject([{ code: "node-not-ready", notes: ["w1: its kubelet has not renewed its lease"] }]);
  });

  test("adding a worker touches no other", async () => {
    const trace = "ls /run/keelyard; systemctl show -p MainPID kubelet containerd";
    const before = [await w1.run(trace), await w2.run(trace)];
    workers(first, second, third);
    expect(await fleet.pending()).toEqual([`create kubeadm_node ${third}`]);
    await fleet.run("apply --yes");
    expect([await w1.run(trace), await w2.run(trace)]).toEqual(before);
    expect(await nodesOf(cp)).toContain("w3 Ready v1.34.3");
  });

  test("a worker is not removed against a disruption budget, and is drained and reset once that allows it", async () => {
    await cp.run(`kubectl cordon w1 w3\n${webServer("guarded")}\nkubectl uncordon w1 w3`);
    await cp.run("kubectl create pdb guarded --selector app=guarded --min-available 1");
    workers(first, third);
    fleet.edit({ timeouts: { drain: "15s" } });
    const [blocked] = await fleet.refused("apply --yes");
    expect(blocked.code).toBe("drain-blocked");
    expect(blocked.notes.join()).toContain("disruption budget");
    expect(await nodesOf(cp)).toContain("w2 Ready v1.34.3");

    await cp.run("kubectl delete pdb guarded");
    fleet.edit({ timeouts: { drain: null } });
    await fleet.run("apply --yes");
    expect(await nodesOf(cp)).toEqual(["cp Ready v1.34.3", "w1 Ready v1.34.3", "w3 Ready v1.34.3"]);
    await cp.run("kubectl rollout status deployment/guarded --timeout 5m");
    expect(
      await w2.run("ls /etc/kubernetes/kubelet.conf /etc/keelyard/owner.json 2>/dev/null || ctr -n k8s.io tasks ls -q"),
    ).toBe("");
  });

  test("a changed host key stops the run, and --replace rebuilds the machine", async () => {
    await w3.destroy();
    expect(await codes("apply --yes")).toEqual(["host-unreachable"]);
    w3 = await lab.boot({ name: "w3", address: third });
    expect(await codes("apply --yes")).toEqual(["host-key-changed"]);
    expect(await w3.run(untouched)).toBe("untouched");
    expect(await fleet.pending("--replace w3")).toEqual([`replace kubeadm_node ${third}`]);
    await fleet.run("apply --yes --replace w3");
    expect(await nodesOf(cp)).toContain("w3 Ready v1.34.3");
    expect(await fleet.pending()).toEqual([]);
  });

  test("settings of the API server and kubelet change in place, and one that breaks the API is put back", async () => {
    const kubeadm = { cluster: { apiServer: { certSANs: ["api.example.com"] } }, kubelet: { maxPods: 50 } };
    fleet.edit({ overrides: { kubeadm } });
    await fleet.run("apply --yes");
    const served = "openssl s_client -connect 192.0.2.10:6443 </dev/null 2>/dev/null | openssl x509 -noout -text";
    await eventually(async () => expect(await cp.run(served)).toContain("api.example.com"), 120);
    await eventually(async () =>
      expect(await cp.run("kubectl get nodes -o jsonpath={..capacity.pods}")).toBe("50 50 50"),
    );

    const apiServer = { extraArgs: [{ name: "no-such-flag", value: "1" }] };
    fleet.edit({ overrides: { kubeadm: { cluster: { apiServer } } }, timeouts: { ready: "90s" } });
    const [failure] = await fleet.refused("apply --yes");
    expect(failure.notes).toContain("the earlier settings were put back");
    expect(failure.notes.join()).toContain("unknown flag: --no-such-flag");
    expect(await eventually(() => cp.run("kubectl get --raw /readyz"))).toBe("ok");
    fleet.edit({ overrides: { kubeadm: { cluster: { apiServer: { extraArgs: null } } } }, timeouts: { ready: null } });
    await fleet.run("apply --yes");
    expect(await fleet.pending()).toEqual([]);
  });

  test("an agent, a bastion and a sudo password work, and Helm goes through the bastion too", async () => {
    const socket = join(lab.dir, "agent");
    const agent = execa("ssh-agent", ["-D", "-a", socket], { reject: false });
    Object.assign(fleet.env, { SSH_AUTH_SOCK: socket, SUDO: "it's a $ecret" });
    await eventually(() => execa("ssh-add", [lab.keyFile], { env: fleet.env }));
    mkdirSync(join(lab.dir, "note/templates"), { recursive: true });
    writeFileSync(join(lab.dir, "note/Chart.yaml"), "{ apiVersion: v2, name: note, version: 1.0.0 }");
    writeFileSync(
      join(lab.dir, "note/templates/note.yaml"),
      "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: note }\n",
    );
    await w1.run(`chpasswd <<'END'\ndebian:it's a $ecret\nEND\necho 'debian ALL=(ALL) ALL' >/etc/sudoers.d/debian`);
    await cp.run(
      "nft add table ip wall; nft add chain ip wall gate '{ type filter hook input priority 0; }'; nft add rule ip wall gate ip saddr 192.0.2.1 tcp dport '{ 22, 6443 }' reject",
    );
    try {
      fleet.edit({
        ssh: { privateKey: null, bastion: { host: second } },
        addons: { charts: { note: { chart: "./note" } } },
      });
      expect(await codes("plan")).toEqual(["sudo-refused"]);
      fleet.edit({ ssh: { sudoPassword: { fromEnv: "SUDO" } } });
      expect(JSON.stringify(await fleet.run("apply --yes"))).not.toContain("$ecret");
      expect(await cp.run("kubectl -n note get configmap note -o name")).toBe("configmap/note");
    } finally {
      agent.kill();
      await cp.run("nft delete table ip wall");
      fleet.edit({ ssh: { privateKey: { fromFile: lab.keyFile }, bastion: null } });
    }
  });

  test("NFS goes to the nodes only, a disk is formatted only when blank, and switching it off needs a name", async () => {
    const charts = await serveCharts([{ name: "csi-driver-nfs", version: "4.13.4" }]);
    onTestFinished(async () => void (await charts.close()));
    await lab.forward(Number(new URL(charts.url).port));
    // This kernel has no NFS server and the host no disks: a file is the disk, and these three only take note.
    await w2.run(`truncate -s 64M /root/blank /root/used; mkswap -q /root/used; cd /usr/local/sbin
      printf '#!/bin/sh\\necho "$@" >>/root/mounted\\n' >mount
      printf '#!/bin/sh\\n[ -e /root/mounted ]\\n' >mountpoint
      printf '#!/bin/sh\\ncat /etc/exports.d/* >/root/exported || true\\n' >exportfs
      chmod +x *; printf '[Service]\\nType=oneshot\\nExecStart=/bin/true\\n[Install]\\nWantedBy=multi-user.target\\n' >/etc/systemd/system/nfs-server.service`);
    const sum = await w2.run("sha256sum /root/used");
    fleet.edit({ nfs: { host: second, dataDisk: "/root/used" }, addons: { nfs: { repository: charts.url } } });
    expect((await fleet.refused("apply --yes"))[0].notes.join()).toContain("is not blank");
    expect(await w2.run("sha256sum /root/used")).toBe(sum);

    fleet.edit({ nfs: { dataDisk: "/root/blank" } });
    await fleet.run("apply --yes");
    const options = "(rw,sync,no_subtree_check,no_root_squash,mountpoint)";
    expect(await w2.run("tail -1 /root/exported")).toBe(
      `/srv/nfs 192.0.2.11${options} ${first}${options} ${third}${options}`,
    );
    const uuid = await w2.run("blkid -p -s UUID -o value /root/blank");
    expect(await w2.run("cat /etc/fstab")).toContain(`UUID=${uuid} /srv/nfs ext4`);
    const values = JSON.parse(
      await cp.run("kubectl -n kube-system get configmap csi-driver-nfs -o jsonpath={.data.values}"),
    );
    expect(values.storageClass.parameters).toEqual({ server: second, share: "/srv/nfs" });

    await w2.run("rm /etc/exports.d/*");
    await fleet.run("apply --yes");
    expect(await w2.run("blkid -p -s UUID -o value /root/blank")).toBe(uuid);
    fleet.edit({ nfs: { dataDisk: null } });
    expect(await codes("apply --yes")).toEqual(["cluster-setting-fixed"]);
    fleet.edit({ nfs: null, addons: { nfs: null } });
    await cp.run(`kubectl apply -f - <<'END'\n${boundVolume}\nEND
      kubectl wait --for jsonpath={.status.phase}=Bound pv/data --timeout 2m`);
    expect(await fleet.refused("apply --yes --allow-delete edge/nfs")).toMatchObject([
      { code: "nfs-in-use", notes: ["the claim default/data"] },
    ]);
    await cp.run("kubectl delete pvc/data pv/data");
    expect(await codes("apply --yes")).toEqual(["delete-not-allowed"]);
    await fleet.run("apply --yes --allow-delete edge/nfs");
    expect(await w2.run("cat /root/exported; rm /usr/local/sbin/*")).toBe("");
  });

  test("a lost state is rebuilt from the machines, and nothing is made again", async () => {
    fleet.edit({ addons: { charts: null } });
    await fleet.run("apply --yes");
    rmSync(join(lab.dir, ".keelyard"), { recursive: true });
    expect(await codes("apply --yes")).toEqual(["state-missing"]);
    expect((await fleet.run("adopt *")).adopted).toEqual(["edge"]);
    expect(await fleet.pending()).toEqual([]);
    expect((await fleet.run("status")).clusters[0].state).toBe("ready");
  });

  test("destroy needs the cluster's name, and resets only the machines that were joined", async () => {
    await w2.run("mkdir -p /etc/kubernetes; echo theirs >/etc/kubernetes/kubelet.conf");
    workers(first, second, third);
    expect(await codes("destroy --yes")).toEqual(["delete-not-allowed"]);
    await fleet.run("destroy --yes --allow-delete edge");
    const leftovers =
      "ls /etc/kubernetes/*.conf /etc/kubernetes/pki/* /var/lib/etcd/* 2>/dev/null; ctr -n k8s.io tasks ls -q; ip -o address show to 192.0.2.10";
    for (const host of [cp, w1, w3]) expect(await host.run(`set +e; ${leftovers}`)).toBe("");
    expect(await w2.run("cat /etc/kubernetes/kubelet.conf")).toBe("theirs");
    expect((await fleet.run("status")).clusters[0].state).toBe("absent");
  });
});

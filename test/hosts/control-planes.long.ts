import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { serveCharts } from "../support/charts.ts";
import { etcdMembers, fetchFrom, type LabFleet, labFleet, nodesOf, webServer } from "../support/hosts/cluster.ts";
import { eventually, type Lab, lacksTestHosts, openLab, type TestHost } from "../support/hosts/lab.ts";
import { tools } from "../support/programs.ts";

const [first, second, third, fourth] = ["192.0.2.11", "192.0.2.12", "192.0.2.13", "192.0.2.14"];

/** Stands in for Flannel's chart: a node is not Ready until this has run on it. */
const podNetwork = `apiVersion: apps/v1
kind: DaemonSet
metadata: { name: agent, labels: { app: flannel } }
spec:
  selector: { matchLabels: { app: flannel } }
  template:
    metadata: { labels: { app: flannel } }
    spec:
      hostNetwork: true
      tolerations: [{ operator: Exists }]
      terminationGracePeriodSeconds: 1
      volumes: [{ name: cni, hostPath: { path: /etc/cni } }]
      containers:
        - name: agent
          image: images.example.com/busybox:1
          command: [sh, -c, "cp /cni/10-lab.conflist /cni/net.d/10-flannel.conflist; exec sleep 1d"]
          volumeMounts: [{ name: cni, mountPath: /cni }]
`;

// The tests share one cluster, and each starts where the last left it.
describe.skipIf(lacksTestHosts())("three control planes behind a load balancer", () => {
  let lab: Lab;
  let fleet: LabFleet;
  let charts: Awaited<ReturnType<typeof serveCharts>>;
  let cp1: TestHost, cp2: TestHost, cp3: TestHost, cp4: TestHost;
  const controlPlanes = (...hosts: string[]) => fleet.edit({ controlPlane: { hosts } });
  const codes = async (line: string) => (await fleet.refused(line)).map(({ code }) => code);

  async function boot(name: string, address: string) {
    const host = await lab.boot({ name, address });
    await host.run("mv /etc/cni/net.d/10-lab.conflist /etc/cni/");
    return host;
  }

  beforeAll(async () => {
    await tools.helm();
    lab = await openLab();
    await lab.balance([first, second, third, fourth]);
    [cp1, cp2, cp3] = [await boot("cp1", first), await boot("cp2", second), await boot("cp3", third)];
    charts = await serveCharts([
      { name: "flannel", version: "v0.28.9", files: { "templates/agent.yaml": podNetwork } },
    ]);
    await lab.forward(Number(new URL(charts.url).port));
    fleet = labFleet(lab, {
      controlPlane: { endpoint: "192.0.2.1", hosts: [first, second, third] },
      cni: "flannel",
      addons: { cni: { repository: charts.url } },
      timeouts: { connect: "15s" },
    });
  });
  afterAll(() => Promise.all([lab?.close(), charts?.close()]));

  test("one apply builds them and their pod network, they take pods, and a second apply changes nothing", async () => {
    await fleet.run("apply --yes");
    expect(await cp1.run("kubectl -n kube-system get deployment coredns -o jsonpath={.status.readyReplicas}")).toBe(
      "2",
    );
    expect(await nodesOf(cp1)).toEqual(["cp1 Ready v1.34.3", "cp2 Ready v1.34.3", "cp3 Ready v1.34.3"]);
    expect(await etcdMembers(cp1)).toEqual(["cp1", "cp2", "cp3"]);
    expect(await cp1.run("kubectl -n kube-system get secrets -o name")).not.toContain("kubeadm-certs");
    await cp1.run(`${webServer("web", { nodeName: "cp2" })}\n${webServer("client", { nodeName: "cp3" })}`);
    expect(await eventually(() => cp1.run(fetchFrom("client", "web")))).toBe("hello");
    await cp1.run(`kubectl delete deployment client web\n${webServer("web")}`);
    expect((await fleet.run("apply --yes")).changes).toEqual([]);
  });

  test("a destroyed one is replaced under its old name while the other two keep answering", async () => {
    await cp1.destroy();
    await eventually(() =>
      cp2.run(
        `kubectl --server https://${second}:6443 create configmap pulse --dry-run=client -o yaml | kubectl --server https://${second}:6443 apply -f -`,
      ),
    );
    for (const host of [cp2, cp3]) {
      const write = `kubectl --kubeconfig /etc/kubernetes/admin.conf --server https://${host.address}:6443 annotate --overwrite configmap pulse ${host.name}=$SECONDS`;
      await host.run(`cat >/root/pulse <<'END'\nwhile sleep 3; do ${write} >/dev/null && echo answered || echo silent; done >/root/pulses\nEND
        systemd-run -q --unit pulse bash /root/pulse`);
    }
    cp1 = await boot("cp1", first);
    expect(await codes(`apply --yes --replace ${first}`)).toEqual(["delete-not-allowed"]);
    await fleet.run(`apply --yes --replace ${first} --allow-delete edge/${first}`);
    for (const host of [cp2, cp3])
      expect(await host.run("systemctl stop pulse; sort -u /root/pulses")).toBe("answered");
    expect(await etcdMembers(cp1)).toEqual(["cp1", "cp2", "cp3"]);
    expect(await nodesOf(cp1)).toEqual(["cp1 Ready v1.34.3", "cp2 Ready v1.34.3", "cp3 Ready v1.34.3"]);
    expect(await fleet.pending()).toEqual([]);
  });

  test("with one member of etcd down, a healthy one is not taken out", async () => {
    await cp3.run("mv /etc/kubernetes/manifests/etcd.yaml /root; while pgrep -x etcd; do sleep 1; done");
    expect(await codes(`apply --yes --replace ${second} --allow-delete edge`)).toEqual(["quorum-at-risk"]);
    expect(await etcdMembers(cp1)).toEqual(["cp1", "cp2", "cp3"]);
    expect(await nodesOf(cp1)).toContain("cp2 Ready v1.34.3");
    expect(await codes(`apply --yes --replace ${first},${second},${third} --allow-delete edge`)).toEqual([
      "quorum-at-risk",
    ]);
  });

  test("a dead one that leaves the file gives way to another machine", async () => {
    await cp3.destroy();
    cp4 = await boot("cp4", fourth);
    controlPlanes(first, second, fourth);
    const { diagnostics } = await fleet.run(`apply --yes --allow-delete edge/${third}`);
    expect(diagnostics).toContainEqual(expect.objectContaining({ code: "host-not-reset" }));
    expect(await etcdMembers(cp4)).toEqual(["cp1", "cp2", "cp4"]);
  });

  test("three become one, and three again, with the objects intact", async () => {
    const uid = await cp4.run("kubectl get deployment web -o jsonpath={.metadata.uid}");
    controlPlanes(fourth);
    await fleet.run("apply --yes --allow-delete edge");
    expect(await etcdMembers(cp4)).toEqual(["cp4"]);
    expect(await nodesOf(cp4)).toEqual(["cp4 Ready v1.34.3"]);
    controlPlanes(first, second, fourth);
    await fleet.run("apply --yes");
    expect(await etcdMembers(cp4)).toEqual(["cp1", "cp2", "cp4"]);
    expect(await cp1.run("kubectl get deployment web -o jsonpath={.metadata.uid}")).toBe(uid);
    expect(await fleet.pending()).toEqual([]);
  });
});

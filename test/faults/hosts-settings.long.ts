import { afterAll } from "vitest";
import { serveCharts } from "../support/charts.ts";
import { describeHostFaults } from "../support/hosts/faults.ts";
import { lacksTestHosts } from "../support/hosts/lab.ts";
import { tools } from "../support/programs.ts";

const cp = "192.0.2.11";
const shared = { hosts: { cp }, base: { controlPlane: { hosts: [cp] } }, lanes: 1 };

if (!lacksTestHosts()) await tools.helm();
const charts = await serveCharts([{ name: "csi-driver-nfs", version: "4.13.4" }]);
afterAll(() => charts.close());

// The hosts share a kernel, which is not theirs to export from.
const withoutNfsServer = `printf '#!/bin/sh\\n' >/usr/local/sbin/exportfs; chmod +x /usr/local/sbin/exportfs
  printf '[Service]\\nType=oneshot\\nExecStart=/bin/true\\n[Install]\\nWantedBy=multi-user.target\\n' >/etc/systemd/system/nfs-server.service`;

await describeHostFaults({
  ...shared,
  name: "changing a kubeadm node",
  async prepare(hosts, lab) {
    await hosts.cp.run(withoutNfsServer);
    await lab.forward(Number(new URL(charts.url).port));
  },
  stages: [
    {
      name: "setting",
      keys: {
        overrides: { kubeadm: { kubelet: { maxPods: 50 } } },
        nfs: { host: cp },
        addons: { nfs: { repository: charts.url } },
      },
      covered: ["uploading kubelet s settings"],
    },
    {
      name: "unsetting",
      keys: { overrides: { kubeadm: { kubelet: { maxPods: null } } }, nfs: null, addons: null },
      prepare: (hosts) => hosts.cp.run("systemctl stop kubelet; echo '# edited' >>/etc/containerd/config.toml"),
      command: "apply --yes --allow-delete edge/nfs",
      covered: ["configuring kubelet"],
    },
  ],
});

const named = (name: string) => ({ overrides: { kubeadm: { cluster: { apiServer: { certSANs: [name] } } } } });

await describeHostFaults({
  ...shared,
  name: "changing a kubeadm API server",
  stages: [
    { name: "naming", keys: named("api.example.com") },
    { name: "renaming", keys: named("k8s.example.com"), covered: ["configuring the control plane"] },
  ],
});

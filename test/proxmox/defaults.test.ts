import { describe, expect, test } from "vitest";
import type { Json } from "../support/sandbox.ts";
import { bench, built, clientOn, codesOf, linesOf, smallFleet, succeeded } from "./bench.ts";

/** Without what is drawn at random or counted up, and the size that a move notes on the cloud-init drive. */
function settingsOf(vms: Json) {
  const configs = Object.values<Json>(vms).map(({ config: { description, smbios1, sshkeys, ...config } }) => config);
  return JSON.parse(JSON.stringify(configs).replace(/=[0-9A-F:]{17}|-disk-\d|ssd=1,|,size=4M/g, ""));
}

describe("a setting that leaves the file", () => {
  test("goes back to what a first apply makes", async () => {
    const { site, before } = await built((lab) => Object.assign(lab, { nfs: {} }));
    const plain = { hosts: ["pve"], template: "debian", addresses: smallFleet().clusters.lab.vm.addresses };
    site.edit((lab) => {
      lab.nfs = { dataDisk: { bus: "sata", storage: "fast" } };
      lab.vm = {
        ...plain,
        memory: "6G",
        sockets: 2,
        cores: 3,
        cpu: "host",
        disk: { bus: "scsi", storage: "tank" },
        nic: { bridge: "vmbr1", model: "vmxnet3", vlan: 7 },
        bootOrder: ["scsi0", "net0"],
        onBoot: false,
        agent: true,
        nameservers: ["192.0.2.53"],
      };
    });
    await site.converge();
    site.edit((lab) => Object.assign(lab, { vm: plain, nfs: {} }));
    await site.converge();
    // Proxmox takes a missing option for its default.
    const withDefaults = (vms: Json) =>
      settingsOf(vms).map((config: Json) => ({ sockets: "1", agent: "0", ...config }));
    expect(withDefaults(await site.vms())).toEqual(withDefaults(before));
  });

  test("takes the cloud-init drive off its storage with the next restart, and says so until then", async () => {
    const { site } = await built((lab) => Object.assign(lab.nodePools.work, { disk: { storage: "tank" } }));
    const worker = async () => (await site.vms())["lab-work-1"];
    site.edit((lab) => Object.assign(lab.nodePools, { work: {} }));
    await site.converge();
    expect(await worker()).toMatchObject({ boots: 1, config: { ide2: expect.stringMatching(/^tank:/) } });
    expect((await site.plan()).diagnostics).toMatchObject([{ code: "setting-stays" }]);

    site.edit((lab) => Object.assign(lab.nodePools, { work: { cores: 4 } }));
    await site.converge();
    expect(JSON.stringify((await worker()).config)).not.toContain("tank:");
    expect((await site.plan()).diagnostics).toEqual([]);
  });

  test("is reported in each plan if it made a disk larger, and blocks nothing", async () => {
    const { site } = await built((lab) => Object.assign(lab.nodePools.work, { disk: { size: "40G" } }));
    site.edit((lab) => Object.assign(lab.nodePools, { work: { cores: 4 } }));
    expect(linesOf(await site.converge())).toEqual(["update lab-work-1"]);
    expect((await site.plan()).diagnostics).toMatchObject([
      { severity: "warning", code: "proxmox-disk-shrinks", message: expect.stringContaining("has 40G") },
    ]);
  });

  test("gives the VMs Keelyard's own key, if it was ssh.privateKey", async () => {
    const { site, before } = await built((lab) => Object.assign(lab.ssh, { privateKey: { fromEnv: "KEY" } }));
    // A rehearsal uses Keelyard's own key, whatever the file says.
    const sshkeys = encodeURIComponent("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5 keelyard\n");
    await site.meddle("lab-work-1", { config: { sshkeys } });
    site.edit((lab) => Object.assign(lab.ssh, { privateKey: undefined }));
    await site.converge();
    expect((await site.vms())["lab-work-1"].config.sshkeys).toBe(before["lab-work-1"].config.sshkeys);
  });
});

describe("a change by hand", () => {
  test("that waits for the VM's next start is seen, and withdrawn without a restart", async () => {
    const { site, before } = await built();
    const path = `/nodes/pve/qemu/${before["lab-work-1"].id}/config`;
    await clientOn(site.sandbox, "ops@pve").write("PUT", path, { memory: 1024, vcpus: 1, numa: 1 });
    expect((await site.converge()).changes).toMatchObject([
      { name: "lab-work-1", drift: true, fields: [{ path: "pending memory" }, { path: "pending vcpus" }] },
    ]);
    const { boots, pending } = (await site.vms())["lab-work-1"];
    expect({ boots, pending }).toEqual({ boots: 1, pending: { numa: "1" } });
  });

  test.each([{ vcpus: "1" }, { balloon: "1024" }, { serial0: null }, { ciupgrade: "1" }])(
    "to %j is undone",
    async (config) => {
      const { site, before } = await built();
      await site.meddle("lab-work-1", { config: config as Json });
      await site.converge();
      expect((await site.vms())["lab-work-1"].config).toEqual(before["lab-work-1"].config);
    },
  );

  test("that detached the NFS server's data disk does not get it an empty one", async () => {
    const { site, before } = await built((lab) => Object.assign(lab, { nfs: {} }));
    await clientOn(site.sandbox, "ops@pve").write("PUT", `/nodes/pve/qemu/${before["lab-nfs"].id}/config`, {
      delete: "virtio1",
    });
    expect(codesOf(await site.apply())).toEqual(["proxmox-disk-layout"]);
  });

  test("that protects a VM refuses a change of its disk's bus before the VM is shut down", async () => {
    const { site } = await built();
    await site.meddle("lab-work-1", { config: { protection: "1" } });
    site.edit((lab) => Object.assign(lab.nodePools.work, { disk: { bus: "scsi" } }));
    expect(codesOf(await site.apply())).toEqual(["protected"]);
    expect(await site.writes()).toEqual([]);
  });

  test("that gave a worker a disk makes its deletion need a name", async () => {
    const { site, before } = await built((lab) => Object.assign(lab.nodePools.work, { count: 2 }));
    const path = `/nodes/pve/qemu/${before["lab-work-2"].id}/config`;
    const client = clientOn(site.sandbox, "ops@pve");
    site.edit((lab) => Object.assign(lab.nodePools.work, { count: 1 }));
    expect((await site.plan()).mustName).toEqual([]);
    await client.write("PUT", path, { virtio5: "local-lvm:10" });
    expect((await site.plan()).mustName).toEqual(["lab/work"]);
    await client.write("PUT", path, { delete: "virtio5" });
    expect((await site.plan()).mustName, "detached, it is still the VM's").toEqual(["lab/work"]);
  });
});

describe("with another kind of storage on each host", () => {
  const seed = {
    hosts: { pve: {}, zfs: { storages: { "local-zfs": { type: "zfspool" as const } } } },
    vms: [{ name: "debian", host: "pve" }],
    users: { "ops@pve": {} },
  };

  test("a clone that Proxmox could not migrate is refused in the plan", async () => {
    const fleet = smallFleet((lab) => Object.assign(lab.vm, { hosts: ["zfs"], disk: { storage: "local-zfs" } }));
    const site = await bench(fleet, { seed, direct: true });
    expect(new Set(codesOf(await site.plan()))).toEqual(new Set(["proxmox-template-unfit"]));
  });

  test("a VM that was moved to a host without the template's storage stays as it is", async () => {
    const site = await bench(smallFleet(), { seed: { ...seed, hosts: { pve: {}, two: { storages: { tank: {} } } } } });
    await site.converge();
    await site.meddle("lab-work-1", { state: "stopped" });
    const path = `/nodes/pve/qemu/${(await site.vms())["lab-work-1"].id}/migrate`;
    await clientOn(site.sandbox, "ops@pve").write("POST", path, { target: "two", targetstorage: "tank" });
    succeeded(await site.converge());
    expect((await site.vms())["lab-work-1"]).toMatchObject({
      host: "two",
      config: { virtio0: expect.stringMatching(/^tank:/) },
    });
  });
});

import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  bench,
  built,
  clientOn,
  codesOf,
  errorsOf,
  linesOf,
  smallFleet,
  smallSeed,
  succeeded,
  volumesIn,
} from "./bench.ts";

describe("repair", () => {
  test("a stopped VM is started, and a changed one is put back, both shown as drift", async () => {
    const { site, before } = await built();
    await site.meddle("lab-cp-1", { state: "stopped" });
    await site.meddle("lab-work-1", { config: { name: "renamed", memory: "1024", usb0: "spice" } });
    expect((await site.status()).clusters).toMatchObject([{ state: "partial", detail: "stopped: lab-cp-1" }]);
    const { changes } = await site.converge();
    expect(changes.filter(({ unit }) => unit === "proxmox")).toMatchObject([
      { name: "lab-cp-1", action: "update", drift: true, fields: [{ path: "state", before: "stopped" }] },
      { name: "lab-work-1", action: "update", drift: true, fields: [{ path: "memory" }, { path: "name" }] },
    ]);
    expect((await site.vms())["lab-work-1"].config).toEqual({ ...before["lab-work-1"].config, usb0: "spice" });
  });

  test("a worker whose VM is gone is rebuilt at its old address", async () => {
    const { site, before } = await built();
    await site.meddle("lab-work-1", { state: "gone" });
    const { changes } = await site.converge();
    expect(changes[0]).toMatchObject({
      name: "lab-work-1",
      action: "create",
      reason: "its VM is gone, and is rebuilt",
    });
    expect(await site.vms()).toMatchObject({
      "lab-cp-1": before["lab-cp-1"],
      "lab-work-1": { guest: { state: "up", address: "192.0.2.101" } },
    });
  });

  test("a lower count that keeps only a lost control plane is refused, and its hint works", async () => {
    const { site } = await built((lab) => Object.assign(lab, { controlPlane: { count: 3 }, nodePools: {} }));
    const setCount = (count: number) => site.edit((lab) => Object.assign(lab.controlPlane, { count }));
    await site.meddle("lab-cp-1", { state: "gone" });
    setCount(1);
    expect(errorsOf(await site.apply({ allowDelete: ["*"] }))).toEqual([
      expect.objectContaining({ code: "proxmox-renamed", hint: expect.stringContaining("the earlier `count`") }),
    ]);
    setCount(3);
    await site.converge({ allowDelete: ["*"] });
    setCount(1);
    await site.converge({ allowDelete: ["*"] });
    expect(Object.keys(await site.vms())).toEqual(["lab-cp-1"]);
  });

  test("--replace rebuilds a worker and no other", async () => {
    const { site, before } = await built();
    const result = await site.converge({ replace: ["lab-work-1"] });
    expect(linesOf(result)).toEqual(["replace lab-work-1"]);
    expect(result.skipped[0].step).toBe("take lab-work-1 out of the cluster");
    const after = await site.vms();
    expect(after["lab-work-1"].config.smbios1).not.toBe(before["lab-work-1"].config.smbios1);
    expect(after["lab-cp-1"]).toEqual(before["lab-cp-1"]);
    expect(await volumesIn(site.sandbox)).toHaveLength(6);
  });

  test("--replace of a control plane needs its name, and of the last ones the cluster's", async () => {
    const { site } = await built((lab) => Object.assign(lab, { controlPlane: { count: 3 }, nodePools: {} }));
    expect((await site.plan({ replace: ["lab-cp-1", "lab-cp-2", "lab-cp-3"] })).mustName).toEqual(["lab"]);
    expect(codesOf(await site.apply({ replace: ["lab-cp-2"] }))).toEqual(["delete-not-allowed"]);
    await site.converge({ replace: ["lab/lab-cp-2"], allowDelete: ["lab/lab-cp-2"] });
    expect((await site.writes()).slice(0, 3)).toEqual(["stop lab-cp-2", "delete lab-cp-2", "create lab-cp-2"]);
  });

  test("--replace of a name that is no machine is an error", async () => {
    const { site } = await built();
    expect(errorsOf(await site.apply({ replace: ["lab-work-7"] }))).toMatchObject([
      { code: "machine-unknown", hint: expect.stringContaining("lab-work-1") },
    ]);
    const [{ hint }] = errorsOf(await site.apply({ replace: ["nope"] }));
    expect(hint.match(/lab-work-1/g)).toHaveLength(1);
  });

  test("a VM on a host that is offline is an error, never a reason to rebuild or forget it", async () => {
    const { site } = await built((lab) => Object.assign(lab.vm, { hosts: ["pve1", "pve2"] }));
    await site.sandbox.control("POST", "proxmox/host", { name: "pve2", online: false });
    const refusal = {
      code: "proxmox-host-unreachable",
      message: expect.stringMatching(/^lab-work-1 is VM \d+ on pve2/),
    };
    expect(errorsOf(await site.apply({ replace: ["lab-work-1"] }))).toMatchObject([refusal]);
    expect(errorsOf(await site.destroy({ allowDelete: ["lab"] }))).toMatchObject([refusal]);
    expect((await site.status()).clusters).toMatchObject([{ state: "failed" }]);
    expect(await site.writes()).toEqual([]);
  });

  test("a VM that was migrated by hand is followed", async () => {
    const { site, before } = await built((lab) => Object.assign(lab.vm, { hosts: ["pve1", "pve2"] }));
    await site.meddle("lab-cp-1", { state: "stopped" });
    await clientOn(site.sandbox, "ops@pve").write("POST", `/nodes/pve1/qemu/${before["lab-cp-1"].id}/migrate`, {
      target: "pve2",
    });
    expect(linesOf(await site.converge())).toEqual(["update lab-cp-1"]);
    expect((await site.vms())["lab-cp-1"]).toMatchObject({ host: "pve2", guest: { state: "up" } });
  });

  test("another endpoint without the VMs is not taken for their loss", async () => {
    const { site } = await built();
    for (const name of ["lab-cp-1", "lab-work-1"]) await site.meddle(name, { state: "gone" });
    site.edit((_, fleet) => Object.assign(fleet.proxmox, { endpoint: "https://other.example.com:8006" }));
    expect(codesOf(await site.apply())).toEqual(["proxmox-endpoint-changed"]);
  });

  test("nor is a sandbox that the environment still points to", async () => {
    const { site } = await built();
    const real = await bench(smallFleet(), { seed: smallSeed, direct: true });
    const state = "fleets/home/default/state/record.json";
    const record = readFileSync(join(site.dir, ".keelyard/sandbox", state), "utf8").replaceAll(" at 127.0.0.1", "");
    mkdirSync(dirname(join(real.dir, ".keelyard", state)), { recursive: true });
    writeFileSync(join(real.dir, ".keelyard", state), record);
    expect(codesOf(await real.destroy({ allowDelete: ["lab"] }))).toEqual(["proxmox-endpoint-changed"]);
  });
});

describe("a VM that is not ours", () => {
  const stranger = { host: "pve", config: { template: null } };

  test("with our name stops the run", async () => {
    const site = await bench(smallFleet(), {
      seed: { ...smallSeed, users: {}, vms: [{ ...stranger, name: "lab-work-1" }] },
    });
    expect(errorsOf(await site.apply())).toMatchObject([
      { code: "name-taken", message: "lab-work-1 is the name of VM 9000 on pve, which this fleet did not make" },
    ]);
    succeeded(await site.destroy({ allowDelete: ["*"] }));
    expect(await site.writes()).toEqual([]);
  });

  test("with the id of one of ours that is gone, or with a copy of its notes, outlives a destroy", async () => {
    const { site, before } = await built();
    const { id, config } = before["lab-work-1"];
    await site.meddle("lab-work-1", { state: "gone" });
    const copy = { template: null, description: config.description, tags: config.tags };
    const vms = [
      { ...stranger, name: "mail", id },
      { ...stranger, name: "lab-copy", id: 500, config: copy },
    ];
    await site.sandbox.seed({ proxmox: { vms } });
    const { mail, "lab-copy": copied } = await site.vms();
    await site.converge();
    succeeded(await site.destroy({ allowDelete: ["lab"] }));
    expect(await site.vms()).toEqual({ mail, "lab-copy": copied });
  });

  test("is told from ours whose notes were overwritten, which gets its mark back", async () => {
    const { site, before } = await built();
    await site.meddle("lab-cp-1", { config: { description: "rack 2, top shelf" } });
    expect((await site.converge()).changes).toMatchObject([{ action: "update", fields: [{ path: "mark" }] }]);
    expect((await site.vms())["lab-cp-1"].config.description).toBe(
      `rack 2, top shelf\n\n${before["lab-cp-1"].config.description}`,
    );
  });
});

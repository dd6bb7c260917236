import { describe, expect, onTestFinished, test, vi } from "vitest";
import { Client } from "../../src/platforms/proxmox/api/client.ts";
import { bench, built, clientOn, codesOf, errorsOf, smallFleet, succeeded } from "./bench.ts";

describe("VMs under Proxmox HA", () => {
  async function underHa() {
    const { site, before } = await built();
    for (const name of Object.keys(before)) await site.meddle(name, { ha: "started" });
    return { site, before };
  }

  test("are still running when the emulator's shutdown task has ended", async () => {
    const { site, before } = await underHa();
    const path = `/nodes/pve/qemu/${before["lab-cp-1"].id}`;
    const client = clientOn(site.sandbox, "ops@pve");
    expect(await client.write("POST", `${path}/status/shutdown`)).toContain(":hastop:");
    await vi.waitFor(
      async () => expect(await client.get(`${path}/status/current`)).toMatchObject({ status: "stopped" }),
      30_000,
    );
    await expect(client.write("DELETE", path)).rejects.toThrow("used in HA resources");
  });

  test("are changed while they are really off, one at a time, and run when the apply ends", async () => {
    const { site } = await underHa();
    site.edit((lab) => Object.assign(lab.vm, { memory: "6G" }));
    succeeded(await site.apply());
    const changed = { boots: 2, ha: "started", guest: { state: "up" }, pending: {}, config: { memory: "6144" } };
    expect(await site.vms()).toMatchObject({ "lab-cp-1": changed, "lab-work-1": changed });
    expect(await site.writes()).toEqual(
      ["lab-cp-1", "lab-work-1"].flatMap((vm) => ["shutdown", "update", "start"].map((verb) => `${verb} ${vm}`)),
    );
  });

  test("are deleted once they have stopped", async () => {
    const { site } = await underHa();
    succeeded(await site.destroy({ allowDelete: ["lab"] }));
    expect((await site.writes()).sort()).toEqual([
      "delete lab-cp-1",
      "delete lab-work-1",
      "stop lab-cp-1",
      "stop lab-work-1",
    ]);
    expect(await site.vms()).toEqual({});
  });

  test("fail the apply with Proxmox's reason if HA cannot start them", async () => {
    const { site } = await built();
    await site.meddle("lab-work-1", { state: "stopped", ha: "stopped", config: { net1: "virtio,bridge=gone" } });
    site.edit((lab) => Object.assign(lab, { timeouts: { boot: "1s" } }));
    expect(errorsOf(await site.apply())).toMatchObject([
      { code: "proxmox-power-timeout", notes: [expect.stringContaining("bridge 'gone' does not exist")] },
    ]);
  });
});

test("a restart fails, and the roll stops, if the VM is started again before it has been changed", async () => {
  const { site } = await built();
  site.edit((lab) => Object.assign(lab.vm, { disk: { size: "40G" }, cores: 4 }));
  const { write } = Client.prototype;
  const spy = vi.spyOn(Client.prototype, "write").mockImplementation(async function (this: Client, ...call) {
    const reply = await write.apply(this, call);
    if (call[0] === "PUT" && call[1].endsWith("/config")) await site.meddle("lab-cp-1", { state: "running" });
    return reply;
  });
  onTestFinished(() => spy.mockRestore());
  expect(errorsOf(await site.apply())).toMatchObject([{ message: expect.stringContaining("disk.size") }]);
  expect((await site.vms())["lab-work-1"].boots).toBe(1);
  spy.mockRestore();
  await site.converge();
});

test("a clone that was started before it was ready is shut down, and gets all of its settings", async () => {
  const site = await bench(smallFleet());
  await site.sandbox.inject({ resource: "lab-work-1", call: "resize", effect: "fail", times: 1 });
  expect(codesOf(await site.apply())).toEqual(["proxmox-refused"]);
  await site.meddle("lab-work-1", { state: "running" });
  await site.converge();
  expect((await site.vms())["lab-work-1"].config.virtio0).toContain("size=32G");
});

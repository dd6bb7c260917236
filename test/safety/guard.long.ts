import { describe, expect, test } from "vitest";
import type { Json } from "../support/sandbox.ts";
import { gkeFleet, openRig } from "./rig.ts";

describe("rule 3: `protect`", () => {
  test("holds for a cluster of which one pool failed in the first apply", async () => {
    const rig = await openRig(gkeFleet({ protect: true, nodePools: { default: {}, big: {} } }));
    await rig.cloud.inject({ resource: "nodePools/big", call: "create", effect: "fail" });
    expect((await rig.run("apply --yes")).code).toBe(1);
    expect(await rig.pools()).toMatchObject({ default: { status: "RUNNING" }, big: { status: "ERROR" } });

    rig.edit(gkeFleet({}, { clusters: {} }));
    expect(await rig.refused("apply --yes")).toContain("protected");
    expect(await rig.refused("apply --yes --allow-delete web")).toContain("protected");
  });

  test("needs each pool's exact name, also where a replacement takes a safeguard away", async () => {
    const rig = await openRig(gkeFleet({ protect: true, nodePools: { default: {}, big: {} } }));
    await rig.succeed("apply --yes");
    const nodePools = { default: { spot: true }, big: { spot: true } };
    rig.edit(gkeFleet({ protect: true, workloadIdentity: false, nodePools }));
    expect((await rig.succeed("plan")).mustName.toSorted()).toEqual(["web", "web/big", "web/default"]);
    expect(await rig.refused("apply --yes --allow-delete web")).toEqual(["delete-not-allowed"]);

    await rig.succeed("apply --yes --allow-delete web,web/big,web/default");
    expect((await rig.succeed("plan")).changes).toEqual([]);
  });

  test("holds until an earlier run has lifted it", async () => {
    const rig = await openRig(gkeFleet({ protect: true }));
    await rig.succeed("apply --yes");
    rig.edit(gkeFleet());
    expect(await rig.refused("destroy --yes --allow-delete *")).toEqual(["protected"]);

    await rig.succeed("apply --yes");
    await rig.succeed("destroy --yes --allow-delete *");
    expect(await rig.existing(/clusters/)).toEqual([]);
  });
});

describe("rule 1: a name is needed", () => {
  function proxmoxFleet(rest: Json = {}): Json {
    const addresses = { range: "192.0.2.100-192.0.2.149", gateway: "192.0.2.1/24" };
    const lab = {
      platform: "proxmox",
      version: "1.34.3",
      ssh: { user: "debian" },
      vm: { hosts: ["pve"], template: "debian", addresses },
      controlPlane: {},
      nodePools: { work: { count: 2 } },
      nfs: { dataDisk: { size: "100G" } },
    };
    const token = { id: "keelyard@pve!deploy", secret: { fromEnv: "PROXMOX_TOKEN" } };
    const proxmox = { endpoint: "https://pve.example.com:8006", token };
    return { apiVersion: "keelyard/v1", name: "home", proxmox, clusters: { lab }, ...rest };
  }

  test("for an NFS disk, also after a worker failed in the first apply", async () => {
    const rig = await openRig(proxmoxFleet(), { rehearsal: true });
    await rig.cloud.inject({ resource: "lab-work-2", call: "create", effect: "fail" });
    expect((await rig.run("apply --yes")).code).toBe(1);
    const vms = Object.values((await rig.cloud.world())["proxmox/vms"] ?? {});
    expect(vms.map(({ config }) => config.name)).toContain("lab-nfs");

    expect(await rig.refused("destroy --yes")).toEqual(["delete-not-allowed"]);
  });

  test("and `removed` does not give it for an NFS server that is still declared", async () => {
    const rig = await openRig(proxmoxFleet(), { rehearsal: true });
    await rig.succeed("apply --yes");
    rig.edit(proxmoxFleet({ removed: ["lab/nfs"] }));
    expect(await rig.refused("apply --yes --replace lab-nfs")).toHaveLength(1);
  });

  test("for an ingress's public address, when a forgotten --var would release it", async () => {
    const addons = { ingress: { type: "traefik", public: "${vars.public}" } };
    const rig = await openRig(gkeFleet({ addons }, { vars: { public: false } }), { rehearsal: true });
    await rig.succeed("apply --yes --var public=true");
    expect(await rig.existing(/\/addresses\//)).toHaveLength(1);

    expect(await rig.refused("apply --yes")).toEqual(["delete-not-allowed"]);
    const { diagnostics } = await rig.succeed("plan");
    expect(diagnostics).toContainEqual(
      expect.objectContaining({ message: expect.stringContaining("--var for public") }),
    );
  });
});

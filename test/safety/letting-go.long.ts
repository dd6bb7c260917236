import { describe, expect, test } from "vitest";
import { gkeFleet, openRig, project } from "./rig.ts";

test("rule 2: the nodes' account and its role stay when the file names the account by its email", async () => {
  const rig = await openRig(gkeFleet({ serviceAccount: "prod-nodes" }));
  await rig.succeed("apply --yes");
  const accountAndRole = await rig.existing(/prod-nodes@/);
  expect(accountAndRole).toHaveLength(2);

  rig.edit(gkeFleet({ serviceAccount: `prod-nodes@${project}.iam.gserviceaccount.com` }));
  await rig.succeed("apply --yes");
  expect(await rig.existing(/prod-nodes@/)).toEqual(accountAndRole);
  expect((await rig.succeed("plan")).changes).toEqual([]);
});

test("rule 2: a subnet is not replaced under another team's cluster", async () => {
  const networksIn = (region: string) => ({
    main: { subnets: { shared: { region, nodes: "10.0.0.0/24", pods: { name: "pods", cidr: "10.64.0.0/16" } } } },
  });
  const rig = await openRig(gkeFleet({}, { networks: networksIn("us-central1") }));
  await rig.succeed("apply --yes");
  const cluster = {
    name: "neighbour",
    network: "main",
    subnetwork: "shared",
    ipAllocationPolicy: { useIpAliases: true, clusterSecondaryRangeName: "pods" },
    initialNodeCount: 1,
  };
  const path = `/container/v1/projects/${project}/locations/us-central1-a/clusters`;
  expect((await rig.cloud.api("POST", path, { cluster })).status).toBe(200);

  rig.edit(gkeFleet({ location: "us-east1-b" }, { networks: networksIn("us-east1") }));
  expect(await rig.refused("apply --yes --allow-delete web")).toEqual(["in-use"]);
});

describe("rule 4: a network and a subnet that turn `existing`", () => {
  const shared = { nodes: "10.0.0.0/24", pods: { name: "pods", cidr: "10.64.0.0/16" } };
  const ours = { main: { subnets: { shared } } };
  const existing = { main: { existing: true, subnets: { shared: { ...shared, existing: true } } } };

  test("stay, also through a destroy", async () => {
    const rig = await openRig(gkeFleet({}, { networks: ours, clusters: {} }));
    await rig.succeed("apply --yes");
    const both = await rig.existing(/networks\//);
    expect(both).toHaveLength(2);

    rig.edit(gkeFleet({}, { networks: existing, clusters: {} }));
    await rig.succeed("apply --yes");
    expect(await rig.existing(/networks\//)).toEqual(both);
    await rig.succeed("destroy --yes --allow-delete *");
    expect(await rig.existing(/networks\//)).toEqual(both);
  });

  test("keep a NAT that Keelyard goes on managing, also when they are taken back", async () => {
    const rig = await openRig(gkeFleet({ private: true }, { networks: ours }));
    await rig.succeed("apply --yes");
    await rig.cloud.clearCalls();
    for (const networks of [{ main: { ...existing.main, manage: ["nat"] } }, ours]) {
      rig.edit(gkeFleet({ private: true }, { networks }));
      await rig.succeed("apply --yes");
    }
    expect((await rig.cloud.writes()).filter(({ id }) => id.includes("routers"))).toEqual([]);
  });

  test("keep the NAT of a private cluster", async () => {
    const rig = await openRig(gkeFleet({ private: true }, { networks: ours }));
    await rig.succeed("apply --yes");
    async function nats(): Promise<string[]> {
      const resources = Object.values((await rig.cloud.world())["gcp/compute"] ?? {});
      return resources.flatMap((resource) => resource.nats ?? []).map(({ name }) => name);
    }
    const before = { resources: await rig.cloud.resources(), nats: await nats() };
    expect(before.nats).toHaveLength(1);

    rig.edit(gkeFleet({ private: true }, { networks: existing }));
    const { code } = await rig.run("apply --yes");
    expect({ code, resources: await rig.cloud.resources(), nats: await nats() }).toEqual({ code: 0, ...before });
  });
});

import { readFileSync, rmSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse, stringify } from "yaml";
import { codes, lines, nodeAccount, openCloud } from "../gke/cloud.ts";
import { workspace } from "../support/cli.ts";
import { type Json, startSandbox } from "../support/sandbox.ts";
import { fixture, gke, inNetwork, onSubnet, project } from "./fleets.ts";

const app = (nodes: Json = 1, rest: Json = {}) => gke(nodes, { serviceAccount: nodeAccount, ...rest });
const done = { code: 0, ok: true };
const lockFile = "keelyard.lock.yaml";

async function applied(document: Json, flags = "") {
  const opened = await openCloud(stringify(document));
  const { box, cloud } = opened;
  expect(await box.json(`apply --yes ${flags}`)).toMatchObject(done);
  return {
    ...opened,
    set: (next: Json) => opened.edit(stringify(next)),
    locked: () => parse(box.read(lockFile)).environments.default.choices.subnets,
    async subnet(name: string) {
      const { body } = await cloud.api(
        "GET",
        `/compute/v1/projects/${project}/regions/us-central1/subnetworks/${name}`,
      );
      return [body.ipCidrRange, ...(body.secondaryIpRanges ?? []).map(({ ipCidrRange }: Json) => ipCidrRange)];
    },
  };
}

describe("allocated ranges, with OpenTofu and the provider", () => {
  test("a removed cluster's range is kept until its subnet is gone, and a lost lock comes back as it was", async () => {
    await using fleet = await applied(inNetwork({ m: app(), z: app() }));
    const { box, cloud } = fleet;
    const before = fleet.locked();
    fleet.set(inNetwork({ a: app(), z: app() }));
    await cloud.inject({ resource: "demo-m", call: "delete", effect: "fail" });
    expect((await box.json("apply --yes --allow-delete m")).code).toBe(1);
    expect(fleet.locked()).toMatchObject(before);

    await cloud.clearFaults();
    expect(await box.json("apply --yes --allow-delete m")).toMatchObject(done);
    expect(Object.keys(fleet.locked())).toEqual(["main/demo-a", "main/demo-z"]);
    const text = box.read(lockFile);
    rmSync(box.path(lockFile));
    expect(await box.json("apply --yes")).toMatchObject({ ...done, changes: [] });
    expect(box.read(lockFile)).toBe(text);

    fleet.set(inNetwork({ a: app(), b: app(), z: app() }));
    expect(await box.json("addresses --write")).toMatchObject(done);
    expect(fleet.locked()["main/demo-b"]).toEqual(before["main/demo-m"]);
  });

  test("a cluster that was never built gets larger ranges once it outgrows its own", async () => {
    await using fleet = await applied(inNetwork({ a: app(), b: app() }), "--only a");
    const { box } = fleet;
    fleet.set(inNetwork({ a: app(), b: app(70) }));
    expect((await box.json("plan")).diagnostics).toMatchObject([{ code: "lock-differs", cluster: "b" }]);
    expect(await box.json("apply --yes")).toMatchObject(done);
    expect(fleet.locked()["main/demo-b"].pods).toMatch(/\/15$/);
  });

  test("moving a written node range replaces its cluster, behind the guard", async () => {
    const at = (nodes: string) => onSubnet({ nodes, pods: "10.4.0.0/20" }, { app: app(1, { private: true }) });
    await using fleet = await applied(at("10.0.0.0/24"));
    fleet.set(at("10.1.0.0/24"));
    const refused = await fleet.box.json("apply --yes");
    expect(refused.code).toBe(1);
    expect(codes(refused)).toContain("range-moved");
    expect(lines(refused)).toEqual(expect.arrayContaining(["replace sub", "replace app"]));
    expect(await fleet.box.json("apply --yes --allow-delete app")).toMatchObject(done);
    expect(await fleet.subnet("sub")).toEqual(["10.1.0.0/24", "10.4.0.0/20"]);
  });

  test("a quota that the fleet can't start in stops the run before anything costs, also where the APIs were off", async () => {
    const cloud = await startSandbox({
      seed: { gcp: { projects: [{ id: project }], serviceAccounts: [nodeAccount] } },
    });
    onTestFinished(cloud.close);
    await cloud.setQuotas(project, "us-central1", { CPUS: 24 });
    const box = workspace({ "keelyard.yaml": stringify(inNetwork({ a: app(13) })) }, { env: cloud.env });
    expect(codes(await box.json("apply --yes"))).toContain("quota-exceeded");
    expect((await cloud.resources()).filter((path) => /networks|clusters/.test(path))).toEqual([]);
    expect(await box.json("plan")).toMatchObject({ code: 1, diagnostics: [{ code: "quota-exceeded" }] });
  });

  test("a quota that only the peak exceeds is a warning, also where the APIs were off", async () => {
    const cloud = await startSandbox({
      seed: { gcp: { projects: [{ id: project }], serviceAccounts: [nodeAccount] } },
    });
    onTestFinished(cloud.close);
    await cloud.setQuotas(project, "us-central1", { CPUS: 24 });
    const file = stringify(inNetwork({ a: app({ min: 1, max: 13 }) }));
    const result = await workspace({ "keelyard.yaml": file }, { env: cloud.env }).json("apply --yes");
    expect(result).toMatchObject({ ...done, diagnostics: [{ severity: "warning", code: "quota-exceeded" }] });
  });
});

describe("company.yaml's Shared VPC in the sandbox", () => {
  const file = readFileSync(fixture("company.yaml"), "utf8");
  const network = (result: Json) =>
    result.changes
      .filter(({ type, name }: Json) => type.startsWith("google_compute_") || name.startsWith("example-host/"))
      .map(({ type }: Json) => type.replace(/^google_(compute_)?/, ""))
      .sort();
  const grants = ["subnetwork_iam_member", "subnetwork_iam_member"];

  test.each([
    ["dev", ["project_iam_member", "shared_vpc_service_project", "subnetwork", ...grants]],
    ["prod", ["project_iam_member", ...grants]],
  ])("%s makes only what `manage` lists, and then has nothing to change", async (env, made) => {
    const box = workspace({ "keelyard.yaml": file });
    const result = await box.json(`apply --sandbox --yes --env ${env}`);
    expect(result).toMatchObject({ ...done, outcomes: [{ name: `apps-${env}`, state: "done" }] });
    expect(network(result)).toEqual(made);
    expect(await box.json(`plan --sandbox --detailed-exitcode --env ${env}`)).toMatchObject({ ...done, changes: [] });
    if (env === "dev") expect(await box.json("destroy --sandbox --yes --env dev --allow-delete *")).toMatchObject(done);
  });

  test("without `iam` the owner's grants are found, and with `nat` the subnet gets a NAT of its own", async () => {
    const box = workspace({ "keelyard.yaml": file.replace("[subnets, iam]", "[nat]") });
    const result = await box.json("apply --sandbox --yes --env prod");
    expect(result).toMatchObject(done);
    expect(network(result)).toEqual(["router", "router_nat"]);
    expect(result.diagnostics.map(({ code }: Json) => code)).not.toContain("grants-missing");
    expect(await box.json("plan --sandbox --detailed-exitcode --env prod")).toMatchObject(done);
  });
});

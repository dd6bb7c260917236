import { expect, it } from "vitest";
import { workspace } from "../support/cli.ts";
import { type Json, startSandbox } from "../support/sandbox.ts";
import { cluster, fleetText } from "./gke-fleet.ts";
import { lines } from "./rehearsal.ts";

const nodes = "nodes@example-project.iam.gserviceaccount.com";
const file = (...names: string[]) =>
  fleetText(
    Object.fromEntries(
      names.map((name) => [name, cluster({}, { network: undefined, subnet: "both", serviceAccount: nodes })]),
    ),
    { dnsZones: undefined, networks: { web: { subnets: { both: {} } } } },
  );

it("removes what Kubernetes left of a cluster and nothing of its neighbour's, also after a kill", async ({
  onTestFinished,
}) => {
  const sandbox = await startSandbox();
  onTestFinished(() => sandbox.close());
  await sandbox.seed({ gcp: { projects: [{ id: "example-project" }], serviceAccounts: [nodes] } });
  const box = workspace({ "keelyard.yaml": file("web", "web-2") }, { env: sandbox.env });
  expect(await box.json("apply --yes")).toMatchObject({ ok: true });
  const [first, second] = [await sandbox.plantLeftovers("web"), await sandbox.plantLeftovers("web-2")];
  const still = async (paths: string[]) => (await sandbox.resources()).filter((path) => paths.includes(path));
  const isDisk = (path: string) => path.includes("/disks/");

  box.write("keelyard.yaml", file("web-2"));
  const removal = await box.json("apply --yes --allow-delete web");
  expect(removal).toMatchObject({ ok: true, diagnostics: [{ code: "leftovers-kept", notes: first.filter(isDisk) }] });
  const listed = removal.changes.filter(({ reason }: Json) => /^Kubernetes made/.test(reason));
  expect(listed.map(({ name }: Json) => name).sort()).toEqual(
    first.flatMap((path) => (isDisk(path) ? [] : path.split("/").slice(-1))).sort(),
  );
  expect(await still(first)).toEqual(first.filter(isDisk));
  expect(await still(second)).toEqual(second.toSorted());

  const pool = second
    .find((path) => path.includes("/targetPools/"))
    ?.split("/")
    .at(-1);
  await sandbox.inject({ resource: pool, call: "delete", effect: "hang-before" });
  const killed = box.start("destroy --yes --allow-delete web-2");
  const ended = new AbortController();
  void killed.finished.then(() => ended.abort());
  expect(await sandbox.hung(ended.signal)).toBeDefined();
  process.kill(-killed.child.pid, "SIGKILL");
  await killed.finished;
  await sandbox.clearFaults();

  const rest = await box.json("destroy --yes --allow-delete web-2");
  expect(rest).toMatchObject({ ok: true });
  expect(lines(rest)).not.toContain("delete google_container_cluster web-2");
  expect((await sandbox.resources()).filter((path) => !path.includes(nodes))).toEqual(
    [...first, ...second].filter(isDisk).sort(),
  );
});

it("removes what Kubernetes left of a replaced cluster, also where the first try fails", async ({ onTestFinished }) => {
  const sandbox = await startSandbox();
  onTestFinished(() => sandbox.close());
  await sandbox.seed({ gcp: { projects: [{ id: "example-project" }], serviceAccounts: [nodes] } });
  const box = workspace({ "keelyard.yaml": file("web") }, { env: sandbox.env });
  expect(await box.json("apply --yes")).toMatchObject({ ok: true });
  const old = await sandbox.plantLeftovers("web", ["firewall", "loadBalancer"]);

  const replaced = cluster({}, { network: undefined, subnet: "both", serviceAccount: nodes, maxPodsPerNode: 64 });
  box.write(
    "keelyard.yaml",
    fleetText({ web: replaced }, { dnsZones: undefined, networks: { web: { subnets: { both: {} } } } }),
  );
  await sandbox.inject({ resource: "targetPools/*", call: "delete", effect: 400 });
  expect(await box.json("apply --yes --allow-delete web")).toMatchObject({ ok: false });
  await sandbox.clearFaults();
  const current = await sandbox.plantLeftovers("web", ["firewall", "loadBalancer"]);

  expect(await box.json("apply --yes")).toMatchObject({ ok: true });
  const left = await sandbox.resources();
  expect([...old, ...current].filter((path) => left.includes(path))).toEqual(current);
  expect(lines(await box.json("plan"))).toEqual([]);
});

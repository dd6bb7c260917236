import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import { stringify } from "yaml";
import { spyOnTofu } from "../golden/tofu-spy.ts";
import type { Json } from "../support/sandbox.ts";
import { callLibrary } from "../walks/command.ts";
import { disturb, pickerFor } from "../walks/disturb.ts";
import { gke } from "../walks/gke/platform.ts";
import { Site } from "../walks/site.ts";
import { cluster, clustersPath, fleetFile, openCloud } from "./cloud.ts";

const { env } = process;
const seed = Number(env.KEELYARD_WALK_SEED ?? 23);

/** Plans both ways, quickly first. Gives the plan, and whether the provider read anything for the quick one. */
async function planBothWays(site: Site, isRehearsal: boolean, story: string[], only?: string) {
  const processEnv = { ...env, ...gke.env, KEELYARD_SANDBOX_LATENCY: "0", ...(!isRehearsal && site.sandbox.env) };
  const plan = (refresh?: string) =>
    callLibrary(site.box.path("keelyard.yaml"), { verb: "plan", only }, { sandbox: isRehearsal, processEnv, refresh });
  await site.sandbox.clearCalls();
  const quick = await plan();
  const readsClusters = (await site.sandbox.calls()).some(({ id }) => id === "container.clusters.get");
  expect(quick, story.join("\n")).toEqual(await plan("full"));
  return { ...quick, readsClusters };
}

test.each(Object.keys(gke.starts))(
  `from "%s", with the seed ${seed}, a quick plan equals the full one`,
  async (from) => {
    const { rehearsal, file: first } = gke.starts[from];
    const site = await Site.open(gke, rehearsal);
    const pick = pickerFor(seed + Object.keys(gke.starts).indexOf(from));
    const story: string[] = [];
    let file = JSON.parse(JSON.stringify(first));
    let applied = structuredClone(file);
    const totals = { plans: 0, changes: 0 };
    try {
      expect((await site.run(file, { verb: "apply", yes: true })).result.ok).toBe(true);
      for (let round = 0; round < Number(env.KEELYARD_WALK_STEPS ?? 5); round++) {
        await site.run(file, { verb: "plan" });
        for (const _ of [1, 2]) {
          story.push(String(await disturb(gke, site, file, pick)));
          file = JSON.parse(JSON.stringify(file));
          site.box.write("keelyard.yaml", stringify(file, { aliasDuplicateObjects: false }));
          const only = pick([undefined, undefined, pick(Object.keys(file.clusters))]);
          totals.changes += (await planBothWays(site, rehearsal, story, only)).changes?.length ?? 0;
          totals.plans++;
        }
        const { result } = await site.run(file, { verb: "apply", yes: true, allowDelete: ["*"] });
        story.push(`apply: ${result.ok}`);
        if (result.ok || result.outcomes?.length) applied = structuredClone(file);
        else file = structuredClone(applied);
      }
      process.stdout.write(`${from}: ${JSON.stringify(totals)}\n`);
      expect(totals.changes).toBeGreaterThan(0);
    } finally {
      await site.close();
    }
  },
);

test("in a fleet that takes rounds, OpenTofu plans one new cluster for all that are like it, to the same effect", async () => {
  const alike = cluster({ subnet: undefined, network: "main", labels: { shop: "SHOP" } });
  const clusters = { "shop-{1..20}": alike, other: cluster({ channel: "rapid" }) };
  const gcp = { project: "example-project", region: "us-central1", gkeWritesPerMinute: 10 };
  await using rig = await openCloud(fleetFile(clusters, { gcp }).replace("SHOP", () => "${cluster}"));
  const tofu = await spyOnTofu(rig.box);
  for (const only of ["", "--only shop-{8,9}"]) {
    const quick = await rig.box.json(`plan ${only}`, { env: tofu.env });
    expect(quick.ok).toBe(true);
    expect(quick).toEqual(await rig.box.json(`plan ${only} --refresh full`));
  }
  const [{ configuration }] = tofu.take();
  expect(Object.keys(configuration.resource.google_container_cluster).sort()).toEqual(["other", "shop-10"]);

  expect(await rig.box.json("apply --yes --only shop-8")).toMatchObject({ code: 0 });
  await rig.cloud.api("DELETE", `${clustersPath}/shop-8`);
  expect(await rig.box.json("plan")).toEqual(await rig.box.json("plan --refresh full"));
});

const project = "made-project";
const host = "example-host";
const worker = `worker@${host}.iam.gserviceaccount.com`;
const partnerPools = { nodes: "172.20.0.0/16", pods: "100.64.0.0/10" };
const everyKind = {
  apiVersion: "keelyard/v1",
  name: "shop",
  gcp: { project, region: "us-central1", create: { billingAccount: "000000-000000-000000" } },
  networks: {
    main: { overrides: { routing_mode: "REGIONAL" } },
    partner: { existing: true, project: host, manage: ["subnets", "iam", "nat"], pools: partnerPools },
  },
  dnsZones: { public: { domain: "example.com" } },
  clusters: {
    web: {
      platform: "gke",
      location: "us-central1-a",
      network: "main",
      nodePools: { fixed: { nodesPerZone: 1 } },
      addons: { ingress: { type: "traefik", public: true }, externalDns: { zone: "public" } },
    },
    guest: {
      platform: "gke",
      location: "us-central1-a",
      network: "partner",
      nodePools: { default: {} },
      addons: { ingress: { type: "gateway", public: true } },
    },
    hooked: {
      platform: "gke",
      location: "us-central1-a",
      network: "main",
      private: { controlPlaneCidr: "172.16.0.0/28", webhookPorts: [8443] },
      nodePools: { default: {} },
      workloadGrants: { "shop/worker": { actsAs: worker } },
    },
    "idle-{1,2}": { platform: "gke", location: "us-central1-a", network: "main", nodePools: { default: {} } },
  },
};

const compute = `/compute/v1/projects/${project}`;
const region = `${compute}/regions/us-central1`;
const web = `/container/v1/projects/${project}/locations/us-central1-a/clusters/web`;
const zone = `/dns/v1/projects/${project}/managedZones/public`;
const accounts = `/iam/v1/projects/${project}/serviceAccounts`;
const ownProject = `/cloudresourcemanager/v1/projects/${project}`;

type Api = (method: string, path: string, body?: Json) => Promise<Json>;

async function revoke(api: Api, resource: string, role: RegExp) {
  const policy = await api("POST", `${resource}:getIamPolicy`, {});
  const bindings = policy.bindings.filter((binding: Json) => !role.test(binding.role));
  await api("POST", `${resource}:setIamPolicy`, { policy: { ...policy, bindings } });
}

const firstIn = async (api: Api, collection: string) => `${collection}/${(await api("GET", collection)).items[0].name}`;

const byHand: Record<string, (api: Api) => Promise<unknown>> = {
  container_node_pool: (api) => api("POST", `${web}/nodePools/fixed:setSize`, { nodeCount: 2 }),
  container_cluster: (api) => api("PUT", web, { update: { desiredReleaseChannel: { channel: "RAPID" } } }),
  dns_managed_zone_iam_member: (api) => revoke(api, zone, /./),
  dns_managed_zone: (api) => api("PATCH", zone, { description: "edited" }),
  compute_address: async (api) => api("DELETE", await firstIn(api, `${region}/addresses`)),
  compute_global_address: async (api) => api("DELETE", await firstIn(api, `${compute}/global/addresses`)),
  compute_firewall: async (api) =>
    api("PATCH", await firstIn(api, `${compute}/global/firewalls`), { sourceRanges: ["0.0.0.0/0"] }),
  async compute_subnetwork_iam_member(api) {
    const subnet = await firstIn(api, `/compute/v1/projects/${host}/regions/us-central1/subnetworks`);
    const policy = await api("GET", `${subnet}/getIamPolicy`);
    await api("POST", `${subnet}/setIamPolicy`, { policy: { ...policy, bindings: [] } });
  },
  project_service: (api) => api("POST", `/serviceusage/v1/projects/${project}/services/dns.googleapis.com:disable`, {}),
  service_account_iam_member: (api) => revoke(api, `/iam/v1/projects/${host}/serviceAccounts/${worker}`, /./),
  project_iam_member: (api) => revoke(api, ownProject, /dns/),
  async service_account(api) {
    await api("PATCH", `${accounts}/shop-nodes@${project}.iam.gserviceaccount.com`, {
      serviceAccount: { displayName: "edited" },
      updateMask: "displayName",
    });
  },
  compute_router_nat: async (api) => api("PATCH", await firstIn(api, `${region}/routers`), { nats: [] }),
  compute_router: async (api) => api("DELETE", await firstIn(api, `${region}/routers`)),
  compute_subnetwork: (api) =>
    api("POST", `${region}/subnetworks/shop-web/setPrivateIpGoogleAccess`, { privateIpGoogleAccess: false }),
  compute_network: (api) =>
    api("PATCH", `${compute}/global/networks/main`, { routingConfig: { routingMode: "GLOBAL" } }),
  project: async (api) => api("PUT", ownProject, { ...(await api("GET", ownProject)), name: "edited" }),
};

describe("a fleet whose plan was clean", () => {
  const platform = { ...gke, seed: {} };
  const caches = ".keelyard/sandbox/fleets/shop/default/plan-caches";
  const original = mkdtempSync(join(tmpdir(), "keelyard-quick-"));
  afterAll(() => rmSync(original, { recursive: true }));

  async function openCopy() {
    const site = await Site.open(platform, true, original);
    onTestFinished(() => site.close());
    return site;
  }

  test("has no cluster read by the provider, also on a machine that has only the state", async () => {
    const site = await Site.open(platform, true);
    onTestFinished(() => site.close());
    for (const _ of [1, 2]) {
      const { result } = await site.run(everyKind, { verb: "apply", yes: true });
      expect(result.ok, JSON.stringify(result.diagnostics)).toBe(true);
    }
    const { entries } = JSON.parse(site.box.read(".keelyard/sandbox/fleets/shop/default/state/files/ledgers/gcp.json"));
    const types = new Set(entries.map(({ type }: Json) => type.replace("google_", "")));
    expect(types).toEqual(new Set([...Object.keys(byHand), "compute_shared_vpc_service_project"]));
    cpSync(site.box.dir, original, { recursive: true, verbatimSymlinks: true });
    rmSync(site.box.path(caches), { recursive: true });
    expect(await planBothWays(site, true, [])).toMatchObject({ changes: [], readsClusters: false });
  });

  test.each(Object.keys(byHand))("shows a change by hand to a google_%s", async (type) => {
    const site = await openCopy();
    await byHand[type](async (method, path, body) => {
      const reply = await site.sandbox.api(method, path, body);
      expect(reply.status, `${method} ${path}: ${JSON.stringify(reply.body)}`).toBe(200);
      return reply.body;
    });
    await site.catchUp();
    const { changes, diagnostics } = await planBothWays(site, true, []);
    // With an API off, the provider can't read what it serves.
    if (type === "project_service") expect(diagnostics[0].message).toContain("or it is disabled");
    else expect(changes.map((one: Json) => one.type)).toContain(`google_${type}`);
  });

  // A rehearsal would play the host's owner, and attach the project again before each plan.
  test("shows a change by hand to a google_compute_shared_vpc_service_project", async () => {
    const networks = [{ project: host, name: "partner", serviceProjects: [project] }];
    const site = await Site.open({ ...gke, seed: { gcp: { networks } } }, false);
    onTestFinished(() => site.close());
    const { addons: _, ...guest } = everyKind.clusters.guest;
    const file = { ...everyKind, clusters: { guest } };
    expect((await site.run(file, { verb: "apply", yes: true })).result.ok).toBe(true);
    await site.run(file, { verb: "plan" });
    const xpnResource = { id: project, type: "PROJECT" };
    await site.sandbox.api("POST", `/compute/v1/projects/${host}/disableXpnResource`, { xpnResource });
    await site.catchUp();
    const { changes, diagnostics } = await planBothWays(site, false, []);
    const types = changes.map((one: Json) => one.type);
    expect(types, JSON.stringify(diagnostics)).toContain("google_compute_shared_vpc_service_project");
  });
});

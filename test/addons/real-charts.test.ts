import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Ajv } from "ajv";
import { Ajv2020 } from "ajv/dist/2020.js";
import { describe, expect, it } from "vitest";
import { portableAddonsOf } from "../../src/addons/builtin.ts";
import { portableAddons } from "../../src/addons/schema.ts";
import { readWanted } from "../../src/addons/wanted.ts";
import { hasApiServer, startApiServer } from "../support/api-server.ts";
import { serveCharts } from "../support/charts.ts";
import { lacksShared, sharedDir } from "../support/conditions.ts";
import type { Json } from "../support/sandbox.ts";
import { addonBench, summary } from "./bench.ts";
import { addonsFor, everyIngress } from "./gke-fleet.ts";

const shared = (name: string) => readFileSync(join(sharedDir, "schemas/charts", name), "utf8");
const portable = {
  ingress: { type: "traefik", public: true },
  certManager: { letsEncrypt: { email: "ops@example.com" } },
};
const generated = (addons: unknown, name: string): Json => {
  const addon = addonsFor(addons).find((each) => each.name === name);
  return addon && readWanted("/", "one", addon);
};

it("ties external-dns to its zone and its own owner id", () => {
  const externalDns = { zone: "apps", namespace: "dns", serviceAccount: "writer", googleAccount: "dns-writer" };
  const values = { extraArgs: { "min-event-sync-interval": "9s" } };
  const wanted = generated({ externalDns: { ...externalDns, values } }, "external-dns");
  expect(wanted.addon.namespace).toBe("dns");
  expect(wanted.values).toMatchObject({
    txtOwnerId: "keelyard-0123abcd-one",
    policy: "sync",
    domainFilters: ["apps.example.com"],
    extraArgs: { "google-project": "example-project", "zone-id-filter": "apps", "min-event-sync-interval": "9s" },
    serviceAccount: {
      name: "writer",
      annotations: { "iam.gke.io/gcp-service-account": "dns-writer@example-project.iam.gserviceaccount.com" },
    },
  });
  expect(generated(everyIngress[2], "external-dns").values.policy).toBe("upsert-only");
});

it("solves by HTTP-01 behind a public ingress, and by DNS-01 behind an internal one", () => {
  const dns01 = { dns01: { cloudDNS: { project: "example-project", hostedZoneName: "apps" } } };
  const parentRefs = [{ kind: "Gateway", name: "gateway", namespace: "gateway", sectionName: "http" }];
  expect(everyIngress.flatMap((addons) => generated(addons, "letsencrypt").objects[0].spec.acme.solvers)).toEqual([
    ...[{ http01: { ingress: { ingressClassName: "traefik" } } }, dns01],
    ...[{ http01: { gatewayHTTPRoute: { parentRefs } } }, dns01],
    ...[{ http01: { ingress: { class: "gce" } } }, dns01],
  ]);
});

describe.skipIf(lacksShared())("the real charts' schemas", () => {
  const all = () => [
    ...everyIngress.flatMap(addonsFor),
    ...[true, false].flatMap((loadBalancer) => portableAddonsOf(portableAddons.parse(portable), { loadBalancer })),
  ];

  it.each([
    ["external-dns", "1.21.1", Ajv],
    ["cert-manager", "1.21.1", Ajv],
    ["traefik", "41.3.0", Ajv2020],
  ])("accept every set of values for %s %s", (name, version, Validator) => {
    const validate = new Validator({ strict: false }).compile(JSON.parse(shared(`${name}-${version}.values.json`)));
    const releases = all().filter((addon) => addon.name === name);
    expect(releases.length).toBeGreaterThanOrEqual(4);
    for (const release of releases) {
      expect(release).toMatchObject({ version });
      validate((readWanted("/", "one", release) as Json).values);
      expect(validate.errors).toBeNull();
    }
    expect(validate({ serviceAccount: 5 })).toBe(false);
  });
});

describe.skipIf(lacksShared() || !(await hasApiServer()))("the real ClusterIssuer CRD", () => {
  it("is waited for, and accepts every issuer", async ({ onTestFinished }) => {
    // A Helm template would trip over the braces in its descriptions.
    const files = {
      "crd.txt": shared("cert-manager-1.21.1.clusterissuer-crd.yaml"),
      "templates/crd.yaml": '{{ .Files.Get "crd.txt" }}',
    };
    const [server, mirror] = await Promise.all([
      startApiServer(),
      serveCharts([{ name: "cert-manager", version: "1.21.1", files }]),
    ]);
    const bench = addonBench(() => server.access);
    onTestFinished(async () => void (await Promise.all([server.close(), mirror.close(), bench.close()])));

    const declared = (solvers: unknown) => ({
      a: { certManager: { repository: mirror.oci, wait: false, letsEncrypt: { email: "ops@example.com", solvers } } },
    });
    const solvers = everyIngress.flatMap((addons) => generated(addons, "letsencrypt").objects[0].spec.acme.solvers);
    const { changes, diagnostics } = await bench.apply(declared(solvers));
    expect([summary(changes), diagnostics]).toEqual([["create cert-manager", "create letsencrypt"], []]);
    const issuers = await server.kube.list<Json>("/apis/cert-manager.io/v1/clusterissuers");
    expect(issuers.map(({ metadata, spec }) => [metadata.name, spec.acme.server, spec.acme.email])).toEqual([
      ["letsencrypt-production", "https://acme-v02.api.letsencrypt.org/directory", "ops@example.com"],
      ["letsencrypt-staging", "https://acme-staging-v02.api.letsencrypt.org/directory", "ops@example.com"],
    ]);
    expect(issuers[0].spec.acme.solvers).toMatchObject(solvers);
    expect((await bench.plan(declared(solvers))).changes).toEqual([]);
    expect((await bench.apply(declared([{ dns01: { cloudDns: {} } }]))).diagnostics).toMatchObject([
      { code: "cluster-refused" },
    ]);
  });
});

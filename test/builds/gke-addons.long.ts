import { readFileSync } from "node:fs";
import { expect, it } from "vitest";
import { parse } from "yaml";
import { lines, ownedBy, rehearsal } from "../addons/rehearsal.ts";
import type { Json } from "../support/sandbox.ts";

const text = readFileSync(new URL("../addons/fixtures/addons.yaml", import.meta.url), "utf8");

it("applies addons.yaml, takes only a removed cluster's records, and destroys cleanly", async () => {
  const box = rehearsal(text);
  const { skipped } = await box.run("apply --yes");
  const stepsOf = (name: string) => skipped.flatMap(({ cluster, step }: Json) => (cluster === name ? [step] : []));
  expect([stepsOf("web-public"), stepsOf("web-internal")]).toEqual([
    ["install traefik", "install external-dns", "install cert-manager", "install letsencrypt"],
    ["install gateway", "install external-dns", "install cert-manager", "install letsencrypt"],
  ]);
  expect(lines(await box.run("plan"))).toEqual([]);

  const { clusters, shared } = await box.run("status");
  expect(shared.find(({ name }: Json) => name === "apps").outputs.nameServers).toMatch(
    /^(\S+\.googledomains\.com\. ?){4}$/,
  );
  const [internal, outward] = clusters.map(({ outputs }: Json) => outputs);
  expect(internal.ingressAddress).toMatch(/^10\./);

  const printed = parse((await box.start("kubeconfig --sandbox").finished).stdout);
  expect(printed.contexts.map(({ name }: Json) => name)).toEqual([
    "gke_example-project_us-central1-a_web-internal",
    "gke_example-project_us-central1-a_web-public",
  ]);
  const merge = await box.json("kubeconfig --merge --sandbox", { env: { KUBECONFIG: box.path("mine") } });
  expect([merge.skipped, box.has("mine")]).toMatchObject([[{ step: "merge" }], false]);

  const handMade = [{ name: "mail.apps.example.com.", type: "A", ttl: 60, rrdatas: ["192.0.2.9"] }];
  await box.addRecords([
    ...ownedBy(outward.dnsOwnerId, "shop.apps.example.com."),
    ...ownedBy(internal.dnsOwnerId, "wiki.apps.example.com."),
    ...handMade,
  ]);
  const file = parse(text);
  file.clusters = { "web-internal": { ...file.clusters["web-{public,internal}"] } };
  Object.assign(file.clusters["web-internal"].addons, { ingress: { type: "gateway", public: false } });
  box.write("keelyard.yaml", JSON.stringify(file));
  expect(lines(await box.run("apply --yes --allow-delete web-public"))).toContain("delete dns_records apps");
  expect(await box.records()).toEqual([
    "_owner-a.wiki.apps.example.com.",
    "mail.apps.example.com.",
    "wiki.apps.example.com.",
  ]);

  await box.deleteRecords(handMade);
  const refused = await box.attempt("destroy --yes --allow-delete web-internal");
  expect(refused.diagnostics).toMatchObject([{ code: "delete-not-allowed", message: expect.stringContaining("apps") }]);
  await box.run("destroy --yes --allow-delete web-internal,apps");
  expect(await box.world(({ resources }) => resources())).toEqual([]);
});

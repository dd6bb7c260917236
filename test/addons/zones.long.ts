import { expect, it } from "vitest";
import type { Json } from "../support/sandbox.ts";
import { cluster, fleetText } from "./gke-fleet.ts";
import { lines, ownedBy, rehearsal } from "./rehearsal.ts";

const handMade = [{ name: "mail.apps.example.com.", type: "A", ttl: 60, rrdatas: ["192.0.2.9"] }];
const externalDns = { zone: "apps" };
// An account that exists spares the provider's wait for a new one.
const one = (addons: unknown, more = {}) => ({
  one: cluster(addons, { serviceAccount: "nodes@example-project.iam.gserviceaccount.com", ...more }),
});
/** All that exists, without its project and but for the node account. */
const leftIn = async (box: ReturnType<typeof rehearsal>) =>
  (await box.world(({ resources }) => resources())).flatMap((path) =>
    path.endsWith("serviceAccounts/nodes@example-project.iam.gserviceaccount.com")
      ? []
      : path.replace(/^projects\/[^/]+\//, ""),
  );
const ownerOf = async (box: ReturnType<typeof rehearsal>) => (await box.run("status")).clusters[0].outputs.dnsOwnerId;

it.each([false, true])(
  "keeps a zone that holds someone else's records, and takes it up again (private: %s)",
  async (hidden) => {
    const box = rehearsal(
      fleetText(one({ externalDns }), { dnsZones: { apps: { domain: "apps.example.com", private: hidden } } }),
    );
    await box.run("apply --yes");
    expect(lines(await box.run("plan"))).toEqual([]);
    await box.addRecords([...handMade, ...ownedBy(await ownerOf(box), "shop.apps.example.com.")]);

    expect((await box.run("destroy --yes --allow-delete one")).diagnostics).toMatchObject([{ code: "dns-zone-kept" }]);
    expect(await box.records()).toEqual(["mail.apps.example.com."]);
    expect(await leftIn(box)).toEqual([
      ...(hidden ? ["global/networks/web"] : []),
      "managedZones/apps",
      "managedZones/apps/rrsets/mail.apps.example.com./A",
    ]);
    expect(lines(await box.run("plan")).filter((line) => line.includes("managed_zone "))).toEqual([]);

    await box.deleteRecords(handMade);
    await box.run("destroy --yes --allow-delete apps");
    expect(await leftIn(box)).toEqual([]);
  },
);

it("replaces a zone only when it is named and holds nothing of anyone else's, and never deletes one that becomes existing", async () => {
  const zone = (more: object) =>
    fleetText({}, { networks: undefined, dnsZones: { apps: { domain: "apps.example.com", ...more } } });
  const box = rehearsal(zone({}));
  await box.run("apply --yes");
  box.write("keelyard.yaml", zone({ existing: true }));
  expect(lines(await box.run("apply --yes"))).toEqual(["release google_dns_managed_zone apps"]);

  box.write("keelyard.yaml", zone({ domain: "new.example.com" }));
  expect((await box.attempt("apply --yes")).diagnostics).toMatchObject([{ code: "delete-not-allowed" }]);
  await box.addRecords(handMade);
  expect((await box.attempt("apply --yes --allow-delete apps")).diagnostics).toMatchObject([
    { code: "dns-zone-kept", severity: "error" },
  ]);
  await box.deleteRecords(handMade);
  expect(lines(await box.run("apply --yes --allow-delete apps"))).toEqual(["replace google_dns_managed_zone apps"]);
});

it("uses another project's zone through a Google account, and leaves it as it was", async () => {
  const dnsZones = { apps: { domain: "apps.example.com", existing: true, project: "example-dns", name: "main" } };
  const addons = { externalDns: { ...externalDns, googleAccount: "dns-writer" } };
  const box = rehearsal(fleetText(one(addons), { dnsZones }), "projects/example-dns/managedZones/main");
  await box.run("apply --yes");
  expect(lines(await box.run("plan"))).toEqual([]);
  await box.addRecords([...handMade, ...ownedBy(await ownerOf(box), "shop.apps.example.com.")]);

  box.write("keelyard.yaml", fleetText({}, { dnsZones: undefined, networks: undefined }));
  await box.run("apply --yes --allow-delete one");
  expect(await box.records()).toEqual(["mail.apps.example.com."]);
  expect(await leftIn(box)).toEqual(["managedZones/main", "managedZones/main/rrsets/mail.apps.example.com./A"]);
});

it("frees an address, its proxy-only subnet and a zone only after the add-ons that used them", async () => {
  const box = rehearsal(fleetText(one({ ingress: { type: "gateway" }, externalDns })));
  await box.run("apply --yes");
  await box.addRecords(ownedBy(await ownerOf(box), "shop.apps.example.com."));

  const next = one({ ingress: { type: "gke", public: true } }, { labels: { changed: "yes" } });
  box.write("keelyard.yaml", fleetText(next, { dnsZones: undefined, networks: { web: {} } }));
  // The cluster's name allows turning the Gateway API off.
  const { changes } = await box.run("apply --yes --allow-delete apps,address:one-ingress-internal,one");
  expect(lines({ changes: changes.filter(({ unit }: Json) => unit === "gcp/cleanup") })).toEqual([
    "delete google_compute_address one-ingress-internal",
    "delete google_compute_subnetwork web-proxy",
    "delete google_dns_managed_zone apps",
  ]);
  expect(lines(await box.run("plan"))).toEqual([]);
  expect((await box.run("status")).clusters[0].outputs.ingressAnnotations).toBe(
    "kubernetes.io/ingress.class=gce kubernetes.io/ingress.global-static-ip-name=one-ingress-public",
  );
});

it("grants the zone with whichever cluster comes first, and plans add-ons anew for a cluster that is replaced", async () => {
  const clusters = (more = {}) => ({ ...one({ externalDns }), two: one({ externalDns }, more).one });
  const box = rehearsal(fleetText(clusters()));
  const first = await box.run("apply --yes --only two");
  expect(lines(first)).toContain("create google_dns_managed_zone_iam_member apps/external-dns/external-dns");
  expect(first.changes.filter(({ cluster }: Json) => cluster === "one")).toEqual([]);

  box.write("keelyard.yaml", fleetText(clusters({ location: "us-central1-b" })));
  const replaced = await box.run("apply --yes --only two --allow-delete two");
  expect(lines(replaced)).toContain("create helm_release external-dns");
  expect(replaced.skipped).toMatchObject([{ cluster: "two", step: "install external-dns" }]);
});

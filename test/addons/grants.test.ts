import { expect, it } from "vitest";
import { assemble, demandsOf } from "../../src/platforms/gcp/assemble.ts";
import type { Selection } from "../../src/platforms/gcp/build-input.ts";
import { layoutNetworks } from "../../src/platforms/gcp/network/layout.ts";
import { entryOf } from "../../src/tofu/ledger.ts";
import { cluster, fleetOf, fleetText, mark } from "./gke-fleet.ts";

function grantsOf(addons: unknown, selection?: Selection) {
  const dnsZones = { apps: { domain: "example.com", existing: true, project: "example-dns", name: "main" } };
  const fleet = fleetOf(fleetText({ "c{1..3}": cluster(addons) }, { dnsZones }));
  const layout = layoutNetworks(fleet, demandsOf(fleet), {});
  return assemble({ fleet, mark, projectNumber: "42", layout, selection })
    .map(entryOf)
    .filter(({ type, name }) => type.endsWith("_iam_member") && !name.includes("nodes"));
}

const principal =
  "principal://iam.googleapis.com/projects/42/locations/global/workloadIdentityPools/example-project.svc.id.goog/subject";
const externalDns = { zone: "apps" };

it("lets the clusters write to their zone alone, through one grant for all", () => {
  const grants = grantsOf({ externalDns, certManager: { letsEncrypt: { email: "ops@example.com" } } });
  const [dns, certificates] = ["external-dns", "cert-manager"].map((name) => `${principal}/ns/${name}/sa/${name}`);
  expect(grants.map(({ known }) => known)).toEqual([
    { project: "example-dns", role: "roles/dns.reader", member: dns },
    { project: "example-dns", managed_zone: "main", role: "roles/dns.admin", member: dns },
    { project: "example-dns", managed_zone: "main", role: "roles/dns.admin", member: certificates },
  ]);
});

it("grants a Google account instead, where one is named", () => {
  const email = "dns@example-admin.iam.gserviceaccount.com";
  const grants = grantsOf({
    externalDns: { ...externalDns, namespace: "ns", serviceAccount: "sa", googleAccount: email },
  });
  expect(grants.map(({ known }) => [known.role, known.member])).toEqual([
    ["roles/iam.workloadIdentityUser", "serviceAccount:example-project.svc.id.goog[ns/sa]"],
    ["roles/dns.reader", `serviceAccount:${email}`],
    ["roles/dns.admin", `serviceAccount:${email}`],
  ]);
  expect(grants[0]?.known.service_account_id).toBe(`projects/example-admin/serviceAccounts/${email}`);
});

it.each([
  [undefined, ["google_container_cluster.c1"]],
  [{ selected: ["c2", "c3"], hasIdentityPool: false }, ["google_container_cluster.c2"]],
  [{ selected: ["c1"], hasIdentityPool: true }, []],
])("with %j, a grant waits for %j", (selection, clusters) => {
  const waits = grantsOf({ externalDns }, selection).map(({ dependencies }) =>
    dependencies.filter((to) => to.includes("_cluster.")),
  );
  expect(waits).toEqual([clusters, clusters]);
});

import { expect, test } from "vitest";
import { workspace } from "../support/cli.ts";
import { small } from "./fleets.ts";
import { errorsOf } from "./rehearsal.ts";

const secret =
  "apiVersion: v1\nkind: Secret\nmetadata: { name: gcp-cloud-credentials, namespace: openshift-machine-api }\n";
const authentication = "apiVersion: config.openshift.io/v1\nkind: Authentication\nmetadata: { name: cluster }\n";
const settings = { distribution: "OKD", pullSecret: null, credentials: { mode: "Manual", manifests: "ccoctl" } };

test("OKD is installed in Manual mode, from ccoctl's output and without a pull secret", async () => {
  const box = workspace({
    "keelyard.yaml": small(settings),
    "ccoctl/manifests/openshift-machine-api-gcp-cloud-credentials-credentials.yaml": secret,
    "ccoctl/manifests/cluster-authentication-02-config.yaml": authentication,
    "ccoctl/tls/bound-service-account-signing-key.key": "not a real key\n",
  });
  expect(errorsOf(await box.json("doctor --sandbox"))).toEqual([]);
  expect(errorsOf(await box.json("apply --sandbox --yes"))).toEqual([]);
  expect(await box.json("plan --sandbox")).toMatchObject({ code: 0, changes: [] });
  expect((await box.json("status --sandbox")).clusters).toMatchObject([{ name: "ocp", state: "ready" }]);
});

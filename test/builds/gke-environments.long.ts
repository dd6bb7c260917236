import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { codes, states } from "../gke/cloud.ts";
import { workspace } from "../support/cli.ts";

const file = readFileSync(new URL("../gke/fixtures/environments.yaml", import.meta.url), "utf8");

test("two environments are rehearsed side by side, and the protected one can't be destroyed", async () => {
  const box = workspace({ "keelyard.yaml": file });
  const applied = await Promise.all(["devops", "prod"].map((env) => box.json(`apply --sandbox --yes --env ${env}`)));
  expect(applied).toMatchObject([
    { code: 0, sandbox: true },
    { code: 0, sandbox: true },
  ]);
  expect(box.has("keelyard.lock.yaml")).toBe(false);

  const refused = await box.json("destroy --sandbox --yes --env prod --allow-delete *");
  expect([refused.code, codes(refused), refused.outcomes]).toEqual([1, ["protected"], []]);

  expect(await box.json("status --sandbox --env devops")).toMatchObject({
    clusters: [
      {
        state: "ready",
        version: expect.stringMatching(/^1\.35\./),
        outputs: {
          credentials:
            "gcloud container clusters get-credentials devops-k8s-cluster --location us-central1-a --project guru-playground --dns-endpoint",
          kubectl: "kubectl --context gke_guru-playground_us-central1-a_devops-k8s-cluster get nodes",
        },
      },
    ],
  });
  expect((await box.json("destroy --sandbox --yes --env devops --allow-delete devops-k8s-cluster")).code).toBe(0);
  expect(states(await box.json("status --sandbox --env devops"))).toEqual({ "devops-k8s-cluster": "absent" });
  expect(await box.json("plan --sandbox --env prod --detailed-exitcode")).toMatchObject({ code: 0, changes: [] });

  box.write("keelyard.yaml", `${file}      prod-k8s-cluster: null\n`.replace(/ {6}prod-k8s-cluster:\n( {8}.*\n)+/, ""));
  expect(codes(await box.json("apply --sandbox --yes --env prod --allow-delete prod-k8s-cluster"))).toEqual([
    "protected",
  ]);

  box.write("keelyard.yaml", file.replace(/ {2}prod:[\s\S]*/, ""));
  expect(codes(await box.json("plan --sandbox --env devops"))).toEqual(["environment-dropped"]);
  box.write("keelyard.yaml", file.replace("name: platform", "name: renamed"));
  expect(codes(await box.json("plan --sandbox --env prod"))).toEqual(["fleet-renamed"]);
});

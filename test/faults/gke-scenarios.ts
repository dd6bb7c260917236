import { expect } from "vitest";
import { cluster, fleetFile, project } from "../gke/cloud.ts";
import type { Scenario } from "../support/faults.ts";

const web = (settings = {}) => cluster({ private: true, ...settings });
const whole = { web: web({ serviceAccount: undefined }), api: web({ serviceAccount: undefined }) };
const gcp = { project, region: "us-central1", create: { billingAccount: "000000-000000-000000" } };

const world: Scenario["world"] = async (sandbox) => {
  const { body } = await sandbox.api("GET", `/container/v1/projects/${project}/locations/-/clusters`);
  const clusters = (body.clusters ?? []).map(({ name, status, resourceLabels, nodePools }) => ({
    name,
    status,
    team: resourceLabels.team,
    pools: nodePools.map(({ name, status, config }) => [name, status, config.machineType]).sort(),
  }));
  const resources = (await sandbox.resources()).map((path) => path.replace(/-[0-9a-f]{8}\b/g, "-HASH"));
  return { resources: resources.sort(), clusters: clusters.sort((a, b) => a.name.localeCompare(b.name)) };
};

function applied(next?: string): Scenario["prepare"] {
  return async (box) => {
    expect((await box.json("apply --sandbox --yes")).code).toBe(0);
    if (next) box.write("keelyard.yaml", next);
  };
}

export const creation: Scenario = {
  name: "creating a GKE fleet",
  files: { "keelyard.yaml": fleetFile(whole) },
  command: "apply --yes",
  latencySeconds: 3,
  world,
};

export const projectCreation: Scenario = {
  name: "creating a project",
  files: { "keelyard.yaml": fleetFile(undefined, { gcp, networks: undefined }) },
  command: "apply --yes",
  async world(sandbox) {
    const { body } = await sandbox.api("GET", `/cloudbilling/v1/projects/${project}/billingInfo`);
    return body.billingAccountName;
  },
};

export const change: Scenario = {
  name: "changing a GKE fleet",
  files: { "keelyard.yaml": fleetFile({ web: cluster({ nodePools: { default: {}, old: {} } }) }) },
  prepare: applied(
    fleetFile({
      web: cluster({
        labels: { team: "a" },
        nodePools: { default: { machineType: "e2-standard-4", nodesPerZone: 2 }, next: {} },
      }),
    }),
  ),
  command: "apply --yes --allow-delete web/old",
  latencySeconds: 3,
  world,
};

export const destruction: Scenario = {
  ...creation,
  name: "destroying a GKE fleet",
  prepare: applied(),
  command: "destroy --yes --allow-delete *",
};

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "yaml";
import type { ApiServer } from "../support/api-server.ts";
import { lacks, sharedDir } from "../support/conditions.ts";
import type { Json } from "../support/sandbox.ts";

const crdFolder = process.env.KEELYARD_TEST_OPENSHIFT_CRDS ?? join(sharedDir, "data", "openshift", "4.19", "crds");

export const lacksCrds = () => lacks("OpenShift's CRDs, as docs/testing.md says", existsSync(crdFolder));

export const releaseOf = (version: string) => ({ version, image: `registry.example.com/release:${version}` });

/** `condition("Failing=True", "why", 60)` has held for an hour. */
export function condition(state: string, message = "", minutes = 0) {
  const [type, status] = state.split("=");
  const lastTransitionTime = new Date(Date.now() - minutes * 60_000).toISOString().replace(/\.\d+/, "");
  return { type, status, reason: "Test", message, lastTransitionTime };
}

export function historyOf(...entries: [version: string, state: "Completed" | "Partial"][]) {
  const time = "2025-01-01T00:00:00Z";
  return entries.map(([version, state]) => ({
    ...releaseOf(version),
    state,
    startedTime: time,
    completionTime: time,
    verified: true,
  }));
}

const versions = "/apis/config.openshift.io/v1/clusterversions";
const operators = "/apis/config.openshift.io/v1/clusteroperators";
const pools = "/apis/machineconfiguration.openshift.io/v1/machineconfigpools";

/** Installs OpenShift's own CRDs, and gives the means to report what its operators would. The CRDs check each report. */
export async function playOperators({ kube }: ApiServer, running: string) {
  for (const file of readdirSync(crdFolder).filter((name) => name.endsWith(".yaml"))) {
    const crd = parse(readFileSync(join(crdFolder, file), "utf8"));
    await kube.call("POST", "/apis/apiextensions.k8s.io/v1/customresourcedefinitions", crd);
  }
  for (const path of [versions, operators, pools]) while (!(await kube.find(path))) await sleep(100);

  const create = (path: string, kind: string, name: string, spec: Json) =>
    kube.call("POST", path, { apiVersion: path.split("/").slice(2, 4).join("/"), kind, metadata: { name }, spec });
  const report = (path: string, status: Json) =>
    kube.call("PATCH", `${path}/status?fieldValidation=Strict`, { status });
  const channel = `stable-${running.split(".", 2).join(".")}`;
  await create(versions, "ClusterVersion", "version", { clusterID: "0b6b7a5e-3f0c-4d0e-9a51-6f1f3c2d4e5a", channel });
  await create(operators, "ClusterOperator", "ingress", {});
  await create(pools, "MachineConfigPool", "worker", {});

  const cluster = {
    spec: async () => (await kube.call<Json>("GET", `${versions}/version`)).spec,
    edit: (spec: Json) => kube.call("PATCH", `${versions}/version`, { spec }),
    report: (status: Json) => report(`${versions}/version`, status),
    /** The cluster runs this release, and all is well. */
    settle: (version: string) =>
      cluster.report({
        desired: releaseOf(version),
        history: historyOf([version, "Completed"]),
        conditions: [
          condition("Available=True"),
          condition("Failing=False"),
          condition("Progressing=False", `Cluster version is ${version}`),
        ],
        availableUpdates: [],
        observedGeneration: 1,
        versionHash: "x",
      }),
    recommend: (...names: string[]) => cluster.report({ availableUpdates: names.map(releaseOf) }),
    reportIngress: (...conditions: Json[]) => report(`${operators}/ingress`, { conditions }),
    reportWorkers: (updatedMachineCount: number) => report(`${pools}/worker`, { machineCount: 2, updatedMachineCount }),
  };
  await cluster.settle(running);
  return cluster;
}

export type Operators = Awaited<ReturnType<typeof playOperators>>;

import { digestOf, digestOfData } from "../base/digest.ts";
import type { KubeObject } from "../kubernetes/object.ts";
import { type Addon, isLocalChart, type Manifests, type Release, type Values } from "./addon.ts";
import { localChartDigest, readObjects, readValuesFile } from "./files.ts";
import { chartAddress } from "./helm/charts.ts";
import { mergeValues } from "./values.ts";

interface WantedBase {
  /** Of everything that decides what is installed, except the values of secrets. */
  digest: string;
  /** The digest of each file that was read, by its path in the fleet file. */
  inputs: Record<string, string>;
}

export interface WantedRelease extends WantedBase {
  kind: "release";
  addon: Release;
  /** Without the secret ones. */
  values: Values;
  /** Tells one chart from another, and fits a label. */
  chartKey: string;
}

export interface WantedManifests extends WantedBase {
  kind: "manifests";
  addon: Manifests;
  objects: KubeObject[];
}

/** An add-on with its files read. */
export type Wanted = WantedRelease | WantedManifests;

export function readWanted(dir: string, cluster: string, addon: Addon): Wanted {
  const at = ["clusters", cluster, ...addon.at];
  if (addon.kind === "manifests") {
    const { objects, inputs } = readObjects(dir, addon, at);
    return { kind: addon.kind, addon, objects, inputs, digest: digestOfData([addon.namespace, objects]) };
  }
  const inputs: Record<string, string> = {};
  const fromFiles = addon.valuesFiles.map((path, index) => {
    const { content, digest } = readValuesFile(dir, path, [...at, "valuesFiles", index]);
    inputs[path] = digest;
    return content;
  });
  if (isLocalChart(addon)) inputs[addon.chart] = localChartDigest(dir, addon.chart, [...at, "chart"]);
  const chartKey = (inputs[addon.chart] ?? digestOf(chartAddress(addon))).slice(0, 32);
  const values = mergeValues(addon.generated, ...fromFiles, addon.values);
  const digest = digestOfData([chartKey, values, addon.secretValues, addon.namespaceLabels]);
  return { kind: addon.kind, addon, values, chartKey, inputs, digest };
}

import { minorNumberOf } from "../base/versions.ts";
import type { KubeClient } from "./client.ts";

/** An API that a client has called, and that a later version of Kubernetes no longer serves. */
export interface DeprecatedApi {
  /** Such as `flowcontrol.apiserver.k8s.io/v1beta3 flowschemas`. */
  name: string;
  /** The minor version, such as 32 for 1.32. */
  removedIn: number;
}

const sample = /^apiserver_requested_deprecated_apis\{(.*)\} 1$/gm;

/** Each API server counts only the calls that it has answered since it started. */
export async function deprecatedApisInUse(kube: KubeClient): Promise<DeprecatedApi[]> {
  const metrics = await kube.call<string>("GET", "/metrics", undefined, { attempts: 1 });
  const found = new Map<string, DeprecatedApi>();
  for (const [, labels = ""] of String(metrics).matchAll(sample)) {
    const pairs = Array.from(labels.matchAll(/(\w+)="([^"]*)"/g), ([, key, value]) => [key, value]);
    const { group, version, resource, removed_release: release = "" } = Object.fromEntries(pairs);
    const name = `${group ? `${group}/` : ""}${version} ${resource}`;
    if (release !== "") found.set(name, { name, removedIn: minorNumberOf(release) });
  }
  return [...found.values()];
}

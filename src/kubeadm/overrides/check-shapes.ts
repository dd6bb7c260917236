import { minorNumberOf } from "../../base/versions.ts";
import { type Diagnostic, error } from "../../diagnostics/diagnostic.ts";
import { check } from "../../spec/issues.ts";
import { merge } from "../config/merge.ts";
import type { Settings } from "../settings.ts";
import { newestKnownMinor } from "../versions.ts";
import { containerdConfiguration } from "./containerd.ts";
import { kubeProxyConfiguration } from "./kube-proxy.ts";
import { clusterConfiguration, initConfiguration, joinConfiguration } from "./kubeadm-documents.ts";
import { kubeletConfiguration } from "./kubelet.ts";
import { struct } from "./types.ts";
import { isSet, valueAt } from "./values.ts";

const schema = struct({
  overrides: struct({
    kubeadm: struct({
      cluster: clusterConfiguration,
      init: initConfiguration,
      join: joinConfiguration,
      kubelet: kubeletConfiguration,
      kubeProxy: kubeProxyConfiguration,
    }),
    containerd: containerdConfiguration,
  }),
});

/** The first minor of each key that 1.31 lacks. */
const laterKeys = {
  "kubelet.crashLoopBackOff": 32,
  "kubelet.singleProcessOOMKill": 32,
  "kubelet.imagePullCredentialsVerificationPolicy": 33,
  "kubelet.mergeDefaultEvictionSettings": 33,
  "kubelet.preloadedImagesVerificationAllowlist": 33,
  "kubelet.userNamespaces": 33,
  "cluster.etcd.external.httpEndpoints": 35,
  "kubelet.memoryReservationPolicy": 36,
  "kubelet.tlsCurvePreferences": 36,
  "kubelet.defaultPodSysctls": 37,
};

function checkLaterKeys({ version, overrides }: Settings): Diagnostic[] {
  return Object.entries(laterKeys).flatMap(([key, minor]) => {
    const override = valueAt(overrides, `kubeadm.${key}`);
    if (!isSet(override) || minorNumberOf(version) >= minor) return [];
    const hint = `remove it, or raise \`version\` to 1.${minor} or later`;
    return error("kubeadm-override", `Kubernetes ${version} has no ${key}`, { at: override.at, hint });
  });
}

/**
 * `kubeadm init` only warns of a key that it does not know, in a log that nobody reads, and stops at a wrong type once
 * the machines have been made. Each `at` is relative to the cluster.
 */
export function checkOverrideShapes(settings: Settings): Diagnostic[] {
  const { kubeadm, containerd } = settings.overrides;
  // A null only removes a key, and merging takes those out.
  const { problems } = check(schema, merge({}, { overrides: { kubeadm, containerd } }));
  const mayBeNew = minorNumberOf(settings.version) > newestKnownMinor;
  const misshapen = problems.map(({ code, message, hint, at }): Diagnostic => {
    const severity = code === "unknown-key" && mayBeNew ? "warning" : "error";
    return { severity, code, message, hint, at };
  });
  return [...misshapen, ...checkLaterKeys(settings)];
}

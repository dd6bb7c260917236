import { expect, test } from "vitest";
import { kubeadmAddonsOf } from "../../src/kubeadm/config/documents.ts";
import type { Tree } from "../../src/kubeadm/config/merge.ts";
import { judgeService, type ListedPod } from "../../src/kubeadm/system-pods.ts";
import { specOf } from "./fleet.ts";

const now = Date.parse("2026-01-01T12:00:00Z");
const service = { title: "kube-proxy", kind: "daemonsets", label: "k8s-app=kube-proxy" } as const;
const nodeNames = ["a", "b", "down"];
const workloads = [{ metadata: { generation: 2 }, status: { observedGeneration: 2 } }];

function pod(nodeName: string | undefined, status: ListedPod["status"], deletionTimestamp?: string): ListedPod {
  return { metadata: { name: "proxy", namespace: "kube-system", deletionTimestamp }, spec: { nodeName }, status };
}

const runningSince = (startedAt: string) => ({
  conditions: [{ type: "Ready", status: "True" }],
  containerStatuses: [{ state: { running: { startedAt } } }],
});
const serving = runningSince("2026-01-01T11:00:00Z");
const crashing = {
  conditions: [{ type: "Ready", status: "False" }],
  containerStatuses: [{ state: { waiting: { reason: "CrashLoopBackOff", message: "back-off 40s" } } }],
};
const unschedulable = { conditions: [{ type: "PodScheduled", status: "False", message: "Insufficient cpu" }] };

test.each<[string, ListedPod[], string[]]>([
  ["serves", [pod("b", serving)], []],
  ["is in a crash loop", [pod("b", crashing)], ["proxy on b: CrashLoopBackOff: back-off 40s"]],
  [
    "is between two crashes",
    [pod("b", runningSince("2026-01-01T11:59:58Z"))],
    ["proxy on b: it has only just started"],
  ],
  ["is being deleted", [pod("b", serving, "2026-01-01T12:00:30Z")], ["it has no pod on b"]],
  ["was evicted and replaced", [pod("b", { phase: "Failed" }), pod("b", serving)], []],
  ["fits on no node", [pod(undefined, unschedulable)], ["proxy: Insufficient cpu", "it has no pod on b"]],
  ["serves, beside one on a node that is down", [pod("b", serving), pod("down", crashing)], []],
  ["serves, beside one on a deleted node", [pod("b", serving), pod("gone", serving)], []],
])("the second node's pod %s", (_, pods, problems) => {
  const health = judgeService(
    service,
    { workloads, pods: [pod("a", serving), ...pods], nodeNames },
    [{ name: "a" }, { name: "b" }],
    now,
  );
  expect(health.problems).toEqual(problems.map((problem) => `kube-proxy is not ready: ${problem}`));
});

test.each<[string, ListedPod, string[]]>([
  ["on a deleted node", pod("gone", serving), ["proxy on gone: its node is gone, and it has yet to be replaced"]],
  ["that is being deleted with its node", pod("gone", serving, "2026-01-01T12:00:30Z"), []],
  ["that has failed with its node", pod("gone", { phase: "Failed" }), []],
  ["on a node that is down", pod("down", serving), []],
])("a Deployment has a pod that serves, and one %s", (_, other, problems) => {
  const dns = { title: "DNS", kind: "deployments", label: "k8s-app=kube-dns" } as const;
  const health = judgeService(dns, { workloads, pods: [pod("a", serving), other], nodeNames }, [{ name: "a" }], now);
  expect(health.problems).toEqual(problems.map((problem) => `DNS is not ready: ${problem}`));
});

test("old pods that still serve do not vouch for a change that the controller has not seen", () => {
  const changed = [{ metadata: { generation: 3 }, status: { observedGeneration: 2 } }];
  expect(
    judgeService(service, { workloads: changed, pods: [pod("a", serving)], nodeNames }, [{ name: "a" }], now).problems,
  ).toEqual(["kube-proxy is not ready: its latest change has not begun to roll out"]);
});

test.each<[Tree, string[]]>([
  [{}, ["kube-proxy", "coredns"]],
  [{ init: { skipPhases: ["addon/kube-proxy"] } }, ["coredns"]],
  [{ init: { skipPhases: ["addon"] } }, []],
  [{ cluster: { dns: { disabled: true } } }, ["kube-proxy"]],
])("with the overrides %j, a cluster needs %j", (kubeadm, addons) => {
  expect(kubeadmAddonsOf(specOf({ overrides: { kubeadm } }))).toEqual(addons);
});

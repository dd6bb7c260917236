import { kubectl } from "../api.ts";
import { linkOf } from "../checks/hosts.ts";
import type { Cluster } from "../cluster.ts";
import { kubeVipManifest, kubeVipPod } from "../config/kube-vip.ts";
import type { Host } from "../host.ts";
import { putFile, retryFor, type Script, sh } from "../ssh/script.ts";

const staticPods = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler", "kube-vip"];

/** `running NAME` prints the running container of a static pod. It asks containerd, so it works with the API down. */
export const podFunctions = sh`running() {
    local pod='labels."io.kubernetes.pod.namespace"==kube-system,labels."io.kubernetes.container.name"=='
    comm -12 <(ctr -n k8s.io containers ls -q "$pod$1" | sort) \\
      <(ctr -n k8s.io tasks ls | awk '$3 == "RUNNING" { print $1 }' | sort)
  }
  replaced() { local now; now=$(running "$1") && [ -n "$now" ] && [ "$now" != "$2" ] || { echo "$1 has not started anew" >&2; false; }; }`;

/** Prints the last line that each static pod logged, if it does not run. */
export const explainStaticPods = sh`${podFunctions}
  for pod in ${staticPods}; do
    log=$(ls -t /var/log/pods/kube-system_$pod-*/$pod/*.log 2>/dev/null | head -n 1)
    if [ -n "$log" ] && [ -z "$(running $pod)" ]; then
      echo "$pod does not run: $(cut -d ' ' -f 4- "$log" | grep . | tail -n 1)"
    fi
  done`;

/** Waits until this control plane's own components are healthy. */
export function awaitControlPlane({ settings }: Cluster, host: Host): Script {
  const probe = (port: number): Script =>
    sh`curl -fsSk -m 5 --noproxy '*' -o /dev/null https://127.0.0.1:${port}/healthz`;
  return retryFor(
    settings.timeouts.ready,
    sh`${kubectl(host)} get --raw /readyz >/dev/null && ${probe(10257)} && ${probe(10259)}`,
    explainStaticPods,
  );
}

/** Waits until the API answers at the address that nodes and people use. */
export function awaitEndpoint({ settings }: Cluster): Script {
  const ask = sh`kubectl --kubeconfig /etc/kubernetes/admin.conf --request-timeout 10s get --raw /readyz >/dev/null`;
  return retryFor(settings.timeouts.ready, ask);
}

export function writeKubeVip({ desired, settings }: Cluster, host: Host, duringInit = false): Script | undefined {
  if (!desired.virtualIp) return undefined;
  const place = {
    address: desired.virtualIp,
    device: linkOf(host)?.device ?? "",
    nodeName: host.nodeName,
    duringInit,
  };
  return putFile(kubeVipManifest, `${JSON.stringify(kubeVipPod(settings, place), null, 2)}\n`, "600");
}

/** Runs `rewrite`, and waits until kubelet has replaced each static pod whose manifest it changed. */
export function rollManifests(cluster: Cluster, rewrite: Script | undefined): Script {
  return sh`${podFunctions}
    declare -A sums containers
    sum() { sha256sum 2>/dev/null <"/etc/kubernetes/manifests/$1.yaml" || true; }
    for pod in ${staticPods}; do sums[$pod]=$(sum $pod 2>/dev/null); containers[$pod]=$(running $pod); done
    ${rewrite}
    for pod in ${staticPods}; do
      if [ "$(sum $pod 2>/dev/null)" = "\${sums[$pod]}" ]; then continue; fi
      ${retryFor(cluster.settings.timeouts.ready, sh`replaced $pod "\${containers[$pod]}"`, explainStaticPods)}
    done`;
}

/** Ends each static pod's container, for kubelet to start it again with the files as they now are. */
export function restartStaticPods(cluster: Cluster): Script {
  return sh`${podFunctions}
    declare -A containers
    for pod in ${staticPods}; do containers[$pod]=$(running $pod); done
    for pod in ${staticPods.toReversed()}; do
      for container in \${containers[$pod]}; do
        ctr -n k8s.io tasks kill "$container" || true
        for _ in $(seq 30); do [ "$(running $pod)" = "$container" ] || break; sleep 1; done
        ctr -n k8s.io tasks kill -s KILL "$container" 2>/dev/null || true
      done
    done
    for pod in ${staticPods}; do
      if [ ! -e /etc/kubernetes/manifests/$pod.yaml ]; then continue; fi
      ${retryFor(cluster.settings.timeouts.ready, sh`replaced $pod "\${containers[$pod]}"`, explainStaticPods)}
    done`;
}

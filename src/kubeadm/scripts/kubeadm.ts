import { clusterVersion, kubectl } from "../api.ts";
import type { Cluster } from "../cluster.ts";
import { initDocuments, kubeVipManifest, kubeVipPod } from "../config/documents.ts";
import { apiServerManifest, backupProgram, backupUnits, cloudInitFile, ownerFile } from "../config/host-files.ts";
import type { Host } from "../host.ts";
import type { DesiredCluster } from "../machine.ts";
import { type DoneMarkers, markerFolder, writeMarker } from "../markers.ts";
import { putFile, retryFor, type Script, sh } from "../ssh/script.ts";

/** In memory, since it may hold a token or a key. */
export const configFile = "/run/keelyard/kubeadm.yaml";

/** Puts kubeadm's documents at `configFile` for the rest of a change. */
export function withConfig(documents: string): Script {
  return sh`trap ${sh`'rm -f ${configFile}'`} EXIT
    ${putFile(configFile, documents, "600")}`;
}

/** Puts what `kubeadm init` and its phases read at `configFile`. With that file, kubeadm needs no API server. */
export function withInitConfig(cluster: Cluster, host: Host, version = clusterVersion(cluster)): Script {
  return withConfig(initDocuments(cluster.desired, host.placed, { version }));
}

/** Runs `attempt`, and if it fails puts `files` back as they were and runs `afterwards`. */
export function orPutBack(files: Script, attempt: Script, afterwards?: Script): Script {
  return sh`kept=$(mktemp -d -p /run/keelyard); cp -a --parents ${files} "$kept"
    set +e; (set -e; ${attempt}
    ); code=$?; set -e
    if [ $code != 0 ]; then
      (cd "$kept"; for file in $(find . -type f); do cp -a "$file" "/$(dirname "$file")/.keelyard-draft"; mv "/$(dirname "$file")/.keelyard-draft" "/$file"; done)
      ${afterwards}
    fi
    rm -r "$kept"
    [ $code = 0 ] || fail "the earlier settings were put back"`;
}

/** `version` comes last: it says that the machine is a node. */
export function markJoined({ kubeadm, kubelet, version }: DoneMarkers): Script {
  return sh`${kubeadm && writeMarker("kubeadm", kubeadm)}
    ${kubelet && writeMarker("kubelet", kubelet)}
    ${writeMarker("version", version)}`;
}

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
    device: host.link?.device ?? "",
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

/** A changed manifest makes a new pod. If only its container were ended, kubelet would wait longer each time. */
export function restartApiServer(cluster: Cluster, host: Host): Script {
  const draft = "/etc/kubernetes/manifests/.keelyard-draft";
  const annotate = sh`cp -p ${apiServerManifest} ${draft}
    sed -i -e '/^    keelyard.restarted:/d' -e "/^  annotations:/a\\    keelyard/restarted: at-$(date +%s%N)" ${draft}
    mv ${draft} ${apiServerManifest}`;
  return sh`${rollManifests(cluster, annotate)}
    ${awaitControlPlane(cluster, host)}`;
}

export const stopBackupTimer = sh`systemctl -q disable --now keelyard-backup.timer 2>/dev/null || true
  rm -f ${backupUnits}`;

/** Undoes an init or a join, whole or half done. kubeadm is kept from etcd's members, which are ours to change. */
export function undoKubeadm({ virtualIp }: DesiredCluster): Script {
  const release = sh`ip -o -4 address show to ${virtualIp} | while read -r _ device _ address _; do
      if [[ $address = */32 ]]; then ip address delete "$address" dev "$device"; fi
    done`;
  return sh`rm -f ${markerFolder}/{version,kubeadm,kubelet,backups,encryption}{,.sums}
    if command -v kubeadm >/dev/null; then
      rm -f /etc/kubernetes/{,super-}admin.conf
      kubeadm reset --force --cleanup-tmp-dir --skip-phases remove-etcd-member --cri-socket unix:///run/containerd/containerd.sock
    fi
    rm -rf /var/lib/etcd/member
    ${virtualIp && release}`;
}

/** Leaves a machine fit for another cluster. Packages, images and backups stay. */
export function resetNode(desired: DesiredCluster): Script {
  const network = sh`rm -rf /etc/cni/net.d/{10-flannel,05-cilium}.conflist /var/lib/cni/networks/cbr0 /run/flannel
    for link in cni0 flannel.1 cilium_host cilium_vxlan; do ip link delete $link 2>/dev/null || true; done`;
  return sh`${stopBackupTimer}
    ${undoKubeadm(desired)}
    systemctl -q disable --now kubelet 2>/dev/null || true
    nft delete table ip kube-proxy 2>/dev/null || true
    if rules=$(iptables-save 2>/dev/null) && grep -q KUBE- <<<"$rules"; then grep -v KUBE- <<<"$rules" | iptables-restore || true; fi
    ${desired.settings.cni !== "none" && network}
    rm -f ${backupProgram} ${markerFolder}/host{,.sums} ${ownerFile} ${cloudInitFile}`;
}

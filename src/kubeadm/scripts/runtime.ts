import { containerdConfig, hostFiles, ownHeader, pauseMark, registryFolder } from "../config/host-files.ts";
import { writeMarker } from "../markers.ts";
import type { Settings } from "../settings.ts";
import { putFile, retryFor, type Script, sh } from "../ssh/script.ts";
import { aptFunctions, installKubernetes, useRepository } from "./apt.ts";

/** Prints why a service does not run. */
function journalOf(service: string): Script {
  return sh`journalctl -q -o cat -n 5 -t ${service} >&2 || true`;
}

export function awaitKubelet({ timeouts }: Settings): Script {
  const probe = sh`curl -fsS -m 5 --noproxy '*' -o /dev/null http://127.0.0.1:10248/healthz`;
  return retryFor(timeouts.ready, probe, journalOf("kubelet"));
}

/** kubelet refuses to start with swap on, unless it has been told otherwise. */
export function turnOffSwap({ overrides }: Settings): Script | undefined {
  if (overrides.kubeadm.kubelet?.failSwapOn === false) return undefined;
  return sh`if [ "$(wc -l </proc/swaps)" -gt 1 ]; then
      swapoff -a
      sed -i -E 's/^[^#[:space:]]+[[:space:]]+[^[:space:]]+[[:space:]]+swap[[:space:]]/# &/' /etc/fstab
      systemctl mask swap.target
    fi`;
}

function kernel(settings: Settings): Script {
  return sh`${turnOffSwap(settings)}
    grep -qw overlay /proc/filesystems || modprobe overlay
    ${settings.cni === "flannel" && sh`[ -d /proc/sys/net/bridge ] || modprobe br_netfilter`}
    sysctl -q -e -p /etc/sysctl.d/90-keelyard.conf`;
}

/** Writes the kernel's and containerd's settings. A restart of containerd leaves its containers running. */
export function configureHost(settings: Settings, version: string, digest: string | undefined): Script {
  const files = hostFiles(settings);
  const { images } = settings.mirrors;
  return sh`before=$(cat ${containerdConfig} 2>/dev/null || true)
    if [ -n "$before" ] && ! grep -qF ${ownHeader.trim()} <<<"$before"; then cp ${containerdConfig} ${containerdConfig}.before-keelyard; fi
    pause=$(kubeadm config images list --kubernetes-version ${`v${version}`} ${images && sh`--image-repository ${images}`} | grep /pause:)
    grep -rlsF ${ownHeader.trim()} ${registryFolder} | xargs -r rm || true
    ${Object.entries(files).map(([path, content]) => putFile(path, content))}
    sed -i "s|"${pauseMark}"|$pause|" ${containerdConfig}
    if ! containerd config dump >/dev/null; then echo "$before" >${containerdConfig}; fail "containerd refuses its settings"; fi
    ${kernel(settings)}
    if [ "$before" != "$(cat ${containerdConfig})" ]; then
      systemctl restart containerd || { ${journalOf("containerd")}; exit 1; }
    fi
    systemctl -q enable --now containerd
    ${retryFor(60_000, sh`ctr version >/dev/null`, journalOf("containerd"))}
    ${writeMarker("host", digest, Object.keys(files))}`;
}

/** All that a machine needs before it can join. A containerd that is there already, such as Docker's, is kept. */
export function installNode(settings: Settings, version: string, digest: string | undefined): Script {
  return sh`${aptFunctions(settings)}
    ${useRepository(settings, version)}
    others=
    command -v containerd >/dev/null && [ -z "$(dpkg --audit containerd 2>/dev/null)" ] || others=containerd
    if grep -qs Y /sys/module/apparmor/parameters/enabled; then others="$others apparmor"; fi
    ${installKubernetes(version, ["kubeadm", "kubelet", "kubectl"], sh`$others`)}
    systemctl daemon-reload
    systemctl -q enable kubelet
    ${configureHost(settings, version, digest)}`;
}

export function restartKubelet(settings: Settings): Script {
  return sh`systemctl daemon-reload
    systemctl -q enable containerd kubelet
    systemctl start containerd
    systemctl restart kubelet
    ${awaitKubelet(settings)}`;
}

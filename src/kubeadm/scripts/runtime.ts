import { minorNumberOf } from "../../base/versions.ts";
import { containerdConfig, hostFiles, ownHeader, pauseMark, registryFolder } from "../config/host-files.ts";
import { proxyVariables } from "../config/proxy.ts";
import { writeMarker } from "../markers.ts";
import type { Settings } from "../settings.ts";
import { putFile, retryFor, type Script, sh } from "../ssh/script.ts";
import { firstMinorOnContainerd2 } from "../versions.ts";
import { useRepository } from "./repository.ts";

/**
 * A first boot or unattended-upgrades may hold apt's locks for minutes, and DPkg::Lock::Timeout covers only one of
 * them. A power cut in the middle of an install leaves dpkg to be finished first.
 */
export function aptFunctions(settings: Settings): Script {
  const { timeouts } = settings;
  const exceptions = proxyVariables(settings).NO_PROXY;
  return sh`unlocked() {
      ${exceptions && sh`local -x no_proxy=${exceptions}`}
      local deadline=$((SECONDS + ${Math.ceil(timeouts.boot / 1000)})) output
      until output=$("$@" 2>&1); do
        if grep -q 'dpkg was interrupted' <<<"$output" && dpkg --force-confold --configure -a; then continue; fi
        grep -qE 'Could not get lock|Unable to (lock|acquire)|locked by' <<<"$output" && [ $SECONDS -lt $deadline ] || fail "$output"
        sleep 2
      done
      echo "$output"
    }
    apt_update() { unlocked apt-get -q -o Acquire::Retries=3 "$@" update; }
    apt_install() {
      unlocked apt-get -q -y -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold --no-install-recommends \\
        --allow-downgrades --allow-change-held-packages install "$@"
    }
    installed() { dpkg-query -W -f '\${db:Status-Status} \${Version}\\n' "$1" 2>/dev/null | sed -n 's/^installed //p'; }`;
}

/** Sets `$exact` to a version with its revision, such as 1.34.3-1.1. The repository chooses the revision. */
export function findPackageVersion(version: string): Script {
  return sh`offered=$(apt-cache madison kubeadm | awk '{ print $3 }')
    exact=$(awk -v wanted=${`${version}-`} 'index($0, wanted) == 1 { print; exit }' <<<"$offered")
    [ -n "$exact" ] || fail ${`the repository has no kubeadm ${version}; it offers:`} $offered`;
}

/** Installs and holds packages of Kubernetes. */
export function installKubernetes(version: string, names: string[], others?: Script): Script {
  return sh`${findPackageVersion(version)}
    apt_install $(printf "%s=$exact " ${names}) ${others}
    unlocked apt-mark hold ${names}`;
}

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

/** A machine without package lists could not say earlier which containerd it would get. */
function requireContainerd2(version: string): Script | undefined {
  if (minorNumberOf(version) < firstMinorOnContainerd2) return undefined;
  const problem = `Kubernetes ${version} needs containerd 2, and this system's is older: install one first, or stay on 1.${firstMinorOnContainerd2 - 1}`;
  return sh`if [ -n "$others" ] && [[ $(apt-cache policy containerd) = *"Candidate: 1."* ]]; then fail ${problem}; fi`;
}

/** All that a machine needs before it can join. A containerd that is there already, such as Docker's, is kept. */
export function installNode(settings: Settings, version: string, digest: string | undefined): Script {
  // kubeadm 1.31 demands it, and the last kubelet packages of 1.31 no longer bring it (kubernetes#135306).
  const needsConntrack = minorNumberOf(version) === 31;
  return sh`${aptFunctions(settings)}
    ${useRepository(settings, version)}
    others=
    command -v containerd >/dev/null && [ -z "$(dpkg --audit containerd 2>/dev/null)" ] || others=containerd
    ${requireContainerd2(version)}
    ${needsConntrack && sh`others="$others conntrack"`}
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

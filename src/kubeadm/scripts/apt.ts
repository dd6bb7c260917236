import { ownHeader, packageSource } from "../config/host-files.ts";
import type { Settings } from "../settings.ts";
import { type Script, sh } from "../ssh/script.ts";
import { minorOf } from "../version.ts";

export const sourceList = "/etc/apt/sources.list.d/keelyard-kubernetes.list";
const keyring = "/etc/apt/keyrings/keelyard-kubernetes";

/**
 * A first boot or unattended-upgrades may hold apt's locks for minutes, and DPkg::Lock::Timeout covers only one of
 * them. A power cut in the middle of an install leaves dpkg to be finished first.
 */
export function aptFunctions({ timeouts }: Settings): Script {
  return sh`unlocked() {
      local deadline=$((SECONDS + ${Math.ceil(timeouts.boot / 1000)})) output
      until output=$("$@" 2>&1); do
        if grep -q 'dpkg was interrupted' <<<"$output" && dpkg --force-confold --configure -a; then continue; fi
        grep -qE 'Could not get lock|Unable to (lock|acquire)|locked by' <<<"$output" && [ $SECONDS -lt $deadline ] || fail "$output"
        sleep 2
      done
      echo "$output"
    }
    apt_update() { unlocked apt-get -q -o Acquire::Retries=3 update; }
    apt_install() {
      unlocked apt-get -q -y -o Acquire::Retries=3 -o Dpkg::Options::=--force-confold --no-install-recommends \\
        --allow-downgrades --allow-change-held-packages install "$@"
    }
    installed() { dpkg-query -W -f '\${db:Status-Status} \${Version}\\n' "$1" 2>/dev/null | sed -n 's/^installed //p'; }`;
}

/** Points apt at the repository of a version's minor. The key is fetched each time, since it is renewed now and then. */
export function useRepository(settings: Settings, version: string): Script {
  const forMinor = (url: string): string => url.replaceAll("{minor}", `1.${minorOf(version)}`);
  const { url, key } = packageSource(settings);
  return sh`if ! command -v curl >/dev/null || [ -z "$(installed ca-certificates)" ]; then
      rm -f ${sourceList}; apt_update; apt_install curl ca-certificates
    fi
    mkdir -p /etc/apt/keyrings
    curl -fsSL --retry 3 --connect-timeout 20 -o ${keyring}.new ${forMinor(key)} ||
      fail ${`the repository's key can't be had from ${forMinor(key)}: check \`version\`, or set \`mirrors.packages\``}
    key=${keyring}.gpg
    if grep -q 'BEGIN PGP' ${keyring}.new; then key=${keyring}.asc; fi
    mv ${keyring}.new $key
    printf '%sdeb [signed-by=%s] %s /\\n' ${ownHeader} $key ${forMinor(url)} >${sourceList}
    apt_update`;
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

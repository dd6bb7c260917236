import { minorNumberOf } from "../../base/versions.ts";
import { ownHeader, packageSource } from "../config/host-files.ts";
import { proxyOfUrl } from "../config/proxy.ts";
import type { Settings } from "../settings.ts";
import { type Script, sh } from "../ssh/script.ts";
import { exampleVersion, newestKnownMinor } from "../versions.ts";

export const sourceList = "/etc/apt/sources.list.d/keelyard-kubernetes.list";
const keyring = "/etc/apt/keyrings/keelyard-kubernetes";

/** How many minors may have come out since this release. */
const minorsAhead = 4;

function forMinor(url: string, minor: number): string {
  return url.replaceAll("{minor}", `1.${minor}`);
}

/**
 * One key signs the repositories of all minors. When it is extended, only those in support get the new copy, and the
 * others go on serving the expired one (kubernetes/release#3818). This gives the later minors' copies, newest first.
 */
function laterKeys(key: string, minor: number): string[] {
  if (!key.includes("{minor}")) return [];
  const newest = Math.max(minor, newestKnownMinor) + minorsAhead;
  return Array.from({ length: newest - minor }, (_, index) => forMinor(key, newest - index));
}

/**
 * `fetch_key URL` downloads a key, and `is_accepted` tries it. apt's exit code is no guide, since it only warns of a
 * bad signature while it has an earlier index. Only our source is read, so that no other's key is taken for ours.
 */
function keyFunctions(url: string, proxy: string | undefined): Script {
  return sh`fetch_key() { curl -fsSL --retry 3 --connect-timeout 20 ${proxy && sh`--proxy ${proxy}`} -o ${keyring}.new "$1"; }
    is_accepted() {
      local key=${keyring}.gpg
      if grep -q 'BEGIN PGP' ${keyring}.new; then key=${keyring}.asc; fi
      mv ${keyring}.new $key
      printf '%sdeb [signed-by=%s] %s /\\n' ${ownHeader} $key ${url} >${sourceList}
      verdict=$(apt_update -o Dir::Etc::SourceList=${sourceList} -o Dir::Etc::SourceParts=- --no-list-cleanup 2>&1) || true
      ! grep -qE 'is not signed|signature verification|GPG error|Signed file isn' <<<"$verdict"
    }`;
}

/** Points apt at the repository of a version's minor, with a key that apt accepts. It needs `aptFunctions`. */
export function useRepository(settings: Settings, version: string): Script {
  const minor = minorNumberOf(version);
  const source = packageSource(settings);
  const url = forMinor(source.url, minor);
  const key = forMinor(source.key, minor);
  const noName = `this machine can't look up ${new URL(key).hostname}: check its DNS servers, which \`nameservers\` sets on Proxmox`;
  const noKey = `the repository's key can't be had from ${key}: check \`version\`, or set \`mirrors.packages\``;
  const oldFormat = `this system's apt refuses the version 3 signatures of ${url}: use a minor that is in support, such as ${exampleVersion}`;
  const refused = `apt does not accept the signature of ${url} with ${key}: set \`mirrors.packages.key\` to a current copy of its key`;
  return sh`if ! command -v curl >/dev/null || [ -z "$(installed ca-certificates)" ]; then
      rm -f ${sourceList}; apt_update; apt_install curl ca-certificates
    fi
    mkdir -p /etc/apt/keyrings
    ${keyFunctions(url, proxyOfUrl(settings, key))}
    fetch_key ${key} || if [ $? = 6 ]; then fail ${noName}; else fail ${noKey}; fi
    if ! is_accepted; then
      refusal=$verdict; renewed=
      for other in ${laterKeys(source.key, minor)}; do
        if fetch_key "$other" 2>/dev/null && is_accepted; then renewed=$other; break; fi
      done
      if [ -z "$renewed" ]; then
        # A source that apt refuses would fail the machine's own updates.
        rm -f ${sourceList}
        grep -E '^[WE]: ' <<<"$refusal" >&2 || true
        if grep -q 'Signature Packet v3' <<<"$refusal$verdict"; then fail ${oldFormat}; else fail ${refused}; fi
      fi
      echo "apt refused the repository's own key, and accepts $renewed"
    fi
    apt_update`;
}

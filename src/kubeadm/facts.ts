import { parseJson } from "../base/json.ts";
import { type Certificate, kubeletCertificate, readCertificate } from "./certificates.ts";
import { encryptionFile } from "./config/api-server.ts";
import {
  apiServerManifest,
  cloudInitFile,
  containerdConfig,
  kubeletFlagsFile,
  ownerFile,
} from "./config/host-files.ts";
import { markerFolder } from "./markers.ts";
import { listReceipts, parseReceipts, type Receipt } from "./node/receipts.ts";
import { sh } from "./ssh/script.ts";

/** What a machine says of itself. */
export interface Facts {
  hostname: string;
  machineId: string;
  productUuid: string;
  /** ID and ID_LIKE of os-release. */
  system: string[];
  processors: number;
  memoryMebibytes: number;
  /** The version that it has, or else the one that apt would install. Undefined while apt has no lists. */
  containerd?: string;
  cgroups?: { version: 1 } | { version: 2; controllers: string[] };
  /** How many seconds its clock is ahead of ours. */
  clockSkew: number;
  addresses: { address: string; prefix: number; device: string }[];
  /** The source address of its default route. */
  defaultAddress?: string;
  /** The content of the owner file. */
  owner?: string;
  /** It holds some cluster's files, whoever put them there. */
  occupied: boolean;
  /** kubelet has a kubeconfig. */
  enrolled: boolean;
  kubeletRuns: boolean;
  hasPodNetwork: boolean;
  /** Of its API server's manifest. */
  apiVersion?: string;
  /** The paths that the flags in that manifest name. */
  apiServerPaths: string[];
  /** What its API server is to do with the key of the Secrets. Undefined if it has none. */
  encryption?: "encrypts" | "reads";
  /** Of its etcd's manifest. */
  etcdVersion?: string;
  /** The image that containerd starts pods with. */
  pauseImage?: string;
  /** What kubeadm passes to kubelet. */
  kubeletFlags: string[];
  /** What cloud-init does with the host keys when it takes the machine for a new one. Undefined without cloud-init. */
  hostKeyPolicy?: "kept" | "replaced";
  markers: Record<string, string>;
  /** By scope. */
  receipts: Record<string, Receipt[]>;
  certificates: Certificate[];
}

/** Prints one fact per line. It changes nothing, and prints no key. */
export const factsScript = sh`
  set +e +o pipefail; shopt -s nullglob; exec 2>/dev/null
  echo hostname "$(uname -n)"
  echo machineId "$(cat /etc/machine-id)"
  echo productUuid "$(cat /sys/class/dmi/id/product_uuid)"
  (. /etc/os-release; echo system $ID \${ID_LIKE:-})
  echo processors "$(nproc)"
  awk '$1 == "MemTotal:" { print "memory", $2 }' /proc/meminfo
  { containerd --version || apt-cache -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= policy containerd | grep Candidate:; } |
    grep -oE '[0-9]+[.][0-9]+[.][0-9]+' | sed -n '1s/^/containerd /p'
  if [ -e /sys/fs/cgroup/cgroup.controllers ]; then echo cgroups 2 "$(cat /sys/fs/cgroup/cgroup.controllers)"; else echo cgroups 1; fi
  ip -o -4 address show scope global | awk '{ print "address", $4, $2 }'
  ip -o -4 route get "$(ip -o -4 route show default | awk '{ print $3; exit }')" | sed -n 's/.* src /defaultAddress /p'
  echo owner "$(cat ${ownerFile})"
  for path in /etc/kubernetes/{,bootstrap-}kubelet.conf; do [ -e $path ] && echo enrolled yes; done
  for path in /etc/kubernetes/manifests/*.yaml /var/lib/etcd/member /var/lib/rancher/{k3s,rke2}/agent /var/lib/k0s/kubelet.conf; do
    [ -e "$path" ] && echo occupied yes
  done
  systemctl is-active -q kubelet && systemctl is-active -q containerd && echo kubeletRuns yes
  for path in /etc/cni/net.d/*.{conf,conflist,json}; do echo hasPodNetwork yes; done
  sed -n 's/^ *image: .*:v/apiVersion /p' ${apiServerManifest}
  sed -n 's|^ *- --[a-z-]*=/|apiServerPath /|p' ${apiServerManifest}
  grep -owE 'identity|secretbox|aescbc|aesgcm|kms' ${encryptionFile} | sed -n '1s/^/firstProvider /p'
  sed -n 's/^ *image: .*:v*/etcdVersion /p' /etc/kubernetes/manifests/etcd.yaml
  sed -n 's/^sandbox_image = "\\(.*\\)"/pauseImage \\1/p' ${containerdConfig}
  sed -n 's/^KUBELET_KUBEADM_ARGS=/kubeletFlags /p' ${kubeletFlagsFile}
  grep -qx 'ssh_deletekeys: false' ${cloudInitFile} && echo hostKeyPolicy kept
  [ -d /etc/cloud/cloud.cfg.d ] && echo hostKeyPolicy replaced
  for path in ${markerFolder}/*; do
    [[ $path = *.sums ]] || { [ -e "$path.sums" ] && ! sha256sum --status -c "$path.sums"; } || echo stamp "\${path##*/}" "$(cat "$path")"
  done
  for path in /etc/kubernetes/pki/{,etcd/}*.crt ${kubeletCertificate}; do
    echo certificate "\${path#/etc/kubernetes/}" "$(sed -n '/BEGIN CERTIFICATE/,/END CERTIFICATE/p' "$path" | base64 -w0)"
  done
  for name in admin controller-manager scheduler; do
    sed -n "s/^ *client-certificate-data:/certificate $name.conf/p" /etc/kubernetes/$name.conf
  done
  ${listReceipts}
  echo clock "$(date +%s)"`;

/** kubeadm quotes as Go does, which JSON reads. */
function unquote(text: string): string {
  const parsed = parseJson(text);
  return typeof parsed === "string" ? parsed : text.replace(/^"|"$/g, "");
}

function cgroupsOf([version, ...controllers]: string[]): Facts["cgroups"] {
  if (version === undefined) return undefined;
  return version === "2" ? { version: 2, controllers } : { version: 1 };
}

function encryptionOf(firstProvider: string | undefined): Facts["encryption"] {
  if (firstProvider === undefined) return undefined;
  return firstProvider === "identity" ? "reads" : "encrypts";
}

export function parseFacts(output: string): Facts {
  const lines = output.split("\n").map((line) => line.trim().split(" "));
  const all = (key: string): string[][] => lines.filter(([first]) => first === key).map((words) => words.slice(1));
  const one = (key: string): string | undefined => all(key)[0]?.[0];
  return {
    hostname: (one("hostname") ?? "").toLowerCase(),
    machineId: one("machineId") ?? "",
    productUuid: one("productUuid") ?? "",
    system: all("system")[0] ?? [],
    processors: Number(one("processors")),
    memoryMebibytes: Math.floor(Number(one("memory")) / 1024),
    containerd: one("containerd"),
    cgroups: cgroupsOf(all("cgroups")[0] ?? []),
    clockSkew: Math.round(Number(one("clock")) - Date.now() / 1000),
    addresses: all("address").map(([cidr = "", device = ""]) => {
      const [address = "", prefix = 32] = cidr.split("/");
      return { address, prefix: Number(prefix), device };
    }),
    defaultAddress: one("defaultAddress"),
    owner: all("owner")[0]?.join(" ") || undefined,
    occupied: Boolean(one("occupied") ?? one("enrolled")),
    enrolled: Boolean(one("enrolled")),
    kubeletRuns: Boolean(one("kubeletRuns")),
    hasPodNetwork: Boolean(one("hasPodNetwork")),
    apiVersion: one("apiVersion"),
    apiServerPaths: all("apiServerPath").flat(),
    encryption: encryptionOf(one("firstProvider")),
    etcdVersion: one("etcdVersion"),
    pauseImage: one("pauseImage"),
    kubeletFlags: unquote(all("kubeletFlags").flat().join(" ")).split(" ").filter(Boolean),
    hostKeyPolicy: one("hostKeyPolicy") as Facts["hostKeyPolicy"],
    markers: Object.fromEntries(all("stamp")),
    receipts: parseReceipts(all("receipt")),
    certificates: all("certificate").flatMap(
      ([name = "", pem = ""]) => readCertificate(name, Buffer.from(pem, "base64")) ?? [],
    ),
  };
}

/** The hash of the authority that a machine trusts. */
export function authorityOf(facts: Facts | undefined): string | undefined {
  return facts?.certificates.find(({ name }) => name === "pki/ca.crt")?.keyHash;
}

import { isMap } from "../../base/json.ts";
import type { Settings } from "../settings.ts";
import { sh } from "../ssh/script.ts";
import { merge, type Tree } from "./merge.ts";

/** Stands for the pause image in containerd's config, until the machine's kubeadm has named it. */
export const pauseMark = "@PAUSE_IMAGE@";
export const apiServerManifest = "/etc/kubernetes/manifests/kube-apiserver.yaml";
export const containerdConfig = "/etc/containerd/config.toml";
export const registryFolder = "/etc/containerd/certs.d";
export const cloudInitFile = "/etc/cloud/cloud.cfg.d/99-keelyard.cfg";
export const kubeletFlagsFile = "/var/lib/kubelet/kubeadm-flags.env";
export const ownHeader = "# Written by Keelyard, which puts back what is changed here.\n";

function tomlKey(key: string): string {
  return /^[\w-]+$/.test(key) ? key : JSON.stringify(key);
}

function tomlValue(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(tomlValue).join(", ")}]`;
  if (!isMap(value)) return JSON.stringify(value);
  const pairs = Object.entries(value).map(([key, inner]) => `${tomlKey(key)} = ${tomlValue(inner)}`);
  return `{ ${pairs.join(", ")} }`;
}

function toml(table: Tree, path: string[] = []): string {
  const entries = Object.entries(table).sort(([one], [other]) => (one < other ? -1 : 1));
  const values = entries.flatMap(([key, value]) => (isMap(value) ? [] : `${tomlKey(key)} = ${tomlValue(value)}\n`));
  const tables = entries.map(([key, value]) => (isMap(value) ? toml(value, [...path, tomlKey(key)]) : ""));
  const headed = path.length > 0 && (values.length > 0 || entries.length === 0);
  return [headed ? `\n[${path.join(".")}]\n` : "", ...values, ...tables].join("");
}

/** containerd 2 migrates this layout as it starts, so one serves every distribution. */
function containerd(settings: Settings): Tree {
  const cri = {
    sandbox_image: pauseMark,
    // Debian's build looks in /usr/lib/cni, where no CNI installs itself.
    cni: { bin_dir: "/opt/cni/bin", conf_dir: "/etc/cni/net.d" },
    registry: { config_path: registryFolder },
    containerd: { runtimes: { runc: { runtime_type: "io.containerd.runc.v2", options: { SystemdCgroup: true } } } },
  };
  return merge({ version: 2, plugins: { "io.containerd.grpc.v1.cri": cri } }, settings.overrides.containerd);
}

/** The files that every node has, by path. */
export function hostFiles(settings: Settings): Record<string, string> {
  const mirrors = Object.entries(settings.mirrors.registries).map(([registry, url]) => {
    // containerd adds /v2 to a mirror's address unless told that the address has it.
    const mirror = { capabilities: ["pull", "resolve"], override_path: /\/v2(\/|$)/.test(new URL(url).pathname) };
    return [`${registryFolder}/${registry}/hosts.toml`, ownHeader + toml({ host: { [url]: mirror } })];
  });
  return {
    "/etc/modules-load.d/keelyard.conf": `${ownHeader}overlay\nbr_netfilter\n`,
    "/etc/sysctl.d/90-keelyard.conf": `${ownHeader}net.ipv4.ip_forward = 1\nnet.bridge.bridge-nf-call-iptables = 1\n`,
    [containerdConfig]: ownHeader + toml(containerd(settings)),
    ...Object.fromEntries(mirrors),
  };
}

/** The apt repository and its key, with `{minor}` still in them. */
export function packageSource({ mirrors }: Settings): { url: string; key: string } {
  const url = (mirrors.packages?.url ?? "https://pkgs.k8s.io/core:/stable:/v{minor}/deb/").replace(/\/*$/, "/");
  return { url, key: mirrors.packages?.key ?? `${url}Release.key` };
}

export const backupFolder = "/var/lib/keelyard/backups";
export const backupProgram = "/usr/local/sbin/keelyard-backup";
const backupService = "/etc/systemd/system/keelyard-backup.service";
const backupTimer = "/etc/systemd/system/keelyard-backup.timer";
export const backupUnits = [backupService, backupTimer];
/** Says whose cluster a machine belongs to. It is written before anything is joined, and goes into each backup. */
export const ownerFile = "/etc/keelyard/owner.json";

/** Runs a program of etcd's image, so that its version is always the server's and nothing more is installed. */
export const etcdFunctions = sh`
in_etcd_image() {
  mkdir -p -m 700 /var/lib/keelyard
  mkdir -p /etc/kubernetes
  ctr -n k8s.io run --rm --net-host \\
    --mount type=bind,src=/etc/kubernetes,dst=/etc/kubernetes,options=rbind:ro \\
    --mount type=bind,src=/var/lib/keelyard,dst=/var/lib/keelyard,options=rbind:rw \\
    "\${etcd_image:-$(awk '$1 == "image:" { print $2 }' /etc/kubernetes/manifests/etcd.yaml)}" \\
    "keelyard-$$-$RANDOM" "$@" </dev/null
}
etcdctl() {
  local pki=/etc/kubernetes/pki/etcd
  in_etcd_image etcdctl --endpoints https://127.0.0.1:2379 --cacert $pki/ca.crt \\
    --cert $pki/healthcheck-client.crt --key $pki/healthcheck-client.key "$@"
}`;

/** The keys that a cluster can't be rebuilt without. kubeadm makes all other certificates from them. */
export const authorityFiles = ["ca", "front-proxy-ca", "etcd/ca"]
  .flatMap((name) => [`${name}.crt`, `${name}.key`])
  .concat("sa.key", "sa.pub");

export const backupScript = sh`# keelyard-backup FILE saves etcd and the PKI. keelyard-backup --keep N does so for the schedule.
set -euo pipefail
umask 077
${etcdFunctions}
mkdir -p ${backupFolder}
file=$1
if [ "$1" = --keep ]; then file=${backupFolder}/scheduled-$(date -u +%Y%m%dT%H%M%SZ).backup; fi
work=$(mktemp -d /var/lib/keelyard/backup.XXXXXX)
trap 'rm -rf "$work"' EXIT
cd "$work"
etcdctl --command-timeout 30m snapshot save "$work/etcd.db" >&2
cp -r /etc/kubernetes/pki pki
version=$(sed -n 's/^ *image: .*:v//p' ${apiServerManifest})
printf '{"format":1,"owner":%s,"version":"%s","createdAt":"%s"}\\n' "$(cat ${ownerFile})" "$version" \\
  "$(date -u +%Y-%m-%dT%H:%M:%SZ)" >backup.json
find backup.json etcd.db pki -type f -exec sha256sum {} + >SHA256SUMS
tar -czf archive backup.json SHA256SUMS pki etcd.db
sync archive
mv archive "$file"
if [ "$1" = --keep ]; then printf '%s\\n' ${backupFolder}/scheduled-*.backup | head -n "-$2" | xargs -r rm; fi
`;

/** The files that every control plane has for backups, by path. */
export function backupFiles({ backups }: Settings): Record<string, string> {
  return {
    [backupProgram]: `#!/bin/bash\n${ownHeader}${backupScript.text}`,
    ...(backups && {
      [backupService]: `${ownHeader}[Service]\nType=oneshot\nExecStart=${backupProgram} --keep ${backups.keep}\n`,
      [backupTimer]: `${ownHeader}[Timer]\nOnCalendar=${backups.schedule}\nPersistent=true\n\n[Install]\nWantedBy=timers.target\n`,
    }),
  };
}

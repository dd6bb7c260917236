import { isMap } from "../../base/json.ts";
import type { Settings } from "../settings.ts";
import { merge, type Tree } from "./merge.ts";

/** Stands for the pause image in containerd's config, until the machine's kubeadm has named it. */
export const pauseMark = "@PAUSE_IMAGE@";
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

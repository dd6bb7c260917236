import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { restoreFunction } from "../../src/kubeadm/restore.ts";

// What each of Kubernetes' etcd images holds. etcdctl 3.6 has no `snapshot restore`.
const images = `
  ctr() { echo "pull \${*: -1}" >&3; }
  in_etcd_image() {
    case "\${etcd_image##*:} $1 $2" in
      "3.6.5-0 etcdutl version") ;;
      *" etcdctl version") echo "etcdctl version: \${etcd_image##*:}" ;;
      "3.6.5-0 etcdutl snapshot" | 3.5.*" etcdctl snapshot") echo "$etcd_image $*" ;;
      *) return 1 ;;
    esac
  }`;

test.each([
  ["3.5.21-0", ["example.com:5000/etcd:3.5.21-0 etcdctl snapshot restore etcd.db"]],
  ["3.6.5-0", ["example.com:5000/etcd:3.6.5-0 etcdutl snapshot restore etcd.db"]],
  ["3.6.4-0", ["pull example.com:5000/etcd:3.6.5-0", "example.com:5000/etcd:3.6.5-0 etcdutl snapshot restore etcd.db"]],
])("a snapshot for the etcd image %s is unpacked by a program that can", (tag, calls) => {
  const script = `set -euo pipefail; exec 3>&1; ${restoreFunction.text}
    ${images}
    etcd_image=example.com:5000/etcd:${tag}; restore_snapshot etcd.db`;
  expect(execFileSync("bash", ["-c", script], { encoding: "utf8" }).trim().split("\n")).toEqual(calls);
});

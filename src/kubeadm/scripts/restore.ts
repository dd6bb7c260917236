import { etcdFunctions } from "../config/backup-files.ts";
import { initDocuments, type Placed } from "../config/documents.ts";
import { registryFolder } from "../config/host-files.ts";
import type { DesiredCluster } from "../machine.ts";
import { type Script, sh } from "../ssh/script.ts";
import { aptFunctions, findPackageVersion, useRepository } from "./apt.ts";
import { configFile, withConfig } from "./kubeadm.ts";
import { podFunctions } from "./static-pods.ts";

const workFolder = "/var/lib/keelyard/restore";
export const safetyFolder = "/var/lib/keelyard/before-restore";
/** The first of Kubernetes' etcd images that holds etcdutl (kubernetes#134251). */
const firstTagWithEtcdutl = "3.6.5-0";

/** Reads the snapshot from standard input. */
export const receiveSnapshot = sh`rm -rf ${workFolder}; mkdir -p -m 700 ${workFolder}; cat >${workFolder}/etcd.db`;

/**
 * Defines `restore_snapshot` for the image in `$etcd_image`. Older images of Kubernetes hold only etcdctl, which could
 * restore until etcd 3.6.
 */
export const restoreFunction = sh`${etcdFunctions}
  restore_snapshot() {
    if in_etcd_image etcdutl version >/dev/null 2>&1; then
      in_etcd_image etcdutl snapshot restore "$@"
    elif [[ $(in_etcd_image etcdctl version) != *"version: 3.6."* ]]; then
      in_etcd_image etcdctl snapshot restore "$@"
    else
      etcd_image=\${etcd_image%:*}:${firstTagWithEtcdutl}
      ctr -n k8s.io images pull --hosts-dir ${registryFolder} "$etcd_image" >/dev/null
      in_etcd_image etcdutl snapshot restore "$@"
    fi
  }`;

/**
 * Fetches the packages and images that the restored control plane needs, and unpacks the snapshot. It installs
 * nothing, so a cluster that still runs is not disturbed. The installed kubeadm may be of another version than the
 * file's, and would then name other images.
 *
 * The revision is raised, as etcd's recovery guide asks, so that whatever still watches knows that it must start over.
 */
export function unpackSnapshot(desired: DesiredCluster, machine: Placed): Script {
  const { settings } = desired;
  const kubeadm = `${workFolder}/package/usr/bin/kubeadm`;
  const peer = `https://${machine.nodeAddress}:2380`;
  return sh`${aptFunctions(settings)}
    ${useRepository(settings, settings.version)}
    ${findPackageVersion(settings.version)}
    apt_install --download-only {kubeadm,kubelet,kubectl}="$exact"
    (cd ${workFolder}; apt-get -qq -o APT::Sandbox::User=root download "kubeadm=$exact"; dpkg-deb -x kubeadm_*.deb package)
    systemctl start containerd
    ${withConfig(initDocuments(desired, machine))}
    ${kubeadm} config images pull --config ${configFile}
    etcd_image=$(${kubeadm} config images list --config ${configFile} | grep /etcd:)
    ${restoreFunction}
    restore_snapshot ${workFolder}/etcd.db --data-dir ${workFolder}/etcd --bump-revision 1000000000 --mark-compacted \\
      --name ${machine.nodeName} --initial-cluster ${`${machine.nodeName}=${peer}`} --initial-advertise-peer-urls ${peer}
    [ -s ${workFolder}/etcd/member/snap/db ] || fail "$etcd_image unpacked no database"`;
}

export const moveSnapshotIntoPlace = sh`mkdir -p -m 700 /var/lib/etcd
  mv ${workFolder}/etcd/member /var/lib/etcd/
  rm -r ${workFolder}`;

/**
 * Copies etcd's data and the PKI to a new folder. etcd is paused meanwhile, since a copy of a database that is being
 * written may not open.
 */
export function makeSafetyCopy(folder: string): Script {
  return sh`if [ -d /var/lib/etcd/member ]; then
      ${podFunctions}
      etcd=$(running etcd 2>/dev/null) || true
      trap 'rm -rf ${folder}.part; for one in $etcd; do ctr -n k8s.io tasks resume $one; done' EXIT
      for one in $etcd; do ctr -n k8s.io tasks pause $one; done
      mkdir -p -m 700 ${safetyFolder} ${folder}.part
      cp -a /var/lib/etcd ${folder}.part
      if [ -d /etc/kubernetes/pki ]; then cp -a /etc/kubernetes/pki ${folder}.part; fi
      sync -f ${folder}.part
      mv -T ${folder}.part ${folder}
    fi`;
}

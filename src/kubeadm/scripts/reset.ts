import { backupProgram, backupUnits, ownerFile } from "../config/backup-files.ts";
import { cloudInitFile } from "../config/host-files.ts";
import type { DesiredCluster } from "../machine.ts";
import { markerFolder } from "../markers.ts";
import { type Script, sh } from "../ssh/script.ts";

export const stopBackupTimer = sh`systemctl -q disable --now keelyard-backup.timer 2>/dev/null || true
  rm -f ${backupUnits}`;

/** Undoes an init or a join, whole or half done. kubeadm is kept from etcd's members, which are ours to change. */
export function undoKubeadm({ virtualIp }: DesiredCluster): Script {
  const release = sh`ip -o -4 address show to ${virtualIp} | while read -r _ device _ address _; do
      if [[ $address = */32 ]]; then ip address delete "$address" dev "$device"; fi
    done`;
  return sh`rm -f ${markerFolder}/{version,kubeadm,kubelet,backups}{,.sums}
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

#!/bin/bash
# Builds what test hosts are made of, in the folder $1: a Debian tree, apt repositories and container images.
set -euo pipefail
cache=$1
versions="1.33.4 1.34.3"
source "$(dirname "$0")/parts.sh"

tree() {
  unshare --mount --uts --ipc --pid --fork debootstrap --variant=minbase \
    --include=systemd,systemd-sysv,dbus,openssh-server,sudo,iproute2,iptables,nftables,conntrack,ethtool,socat,procps,kmod,busybox-static,curl,ca-certificates,openssl \
    bookworm . "$debian" >../debootstrap.log
  rm -f var/cache/apt/archives/*.deb var/lib/apt/lists/*_* etc/ssh/ssh_host_* var/lib/dbus/machine-id
  : >etc/machine-id
  echo "nameserver 192.0.2.1" >etc/resolv.conf
  echo "deb [trusted=yes] http://192.0.2.1/debian/ /" >etc/apt/sources.list
  echo force-unsafe-io >etc/dpkg/dpkg.cfg.d/unsafe-io
  mkdir -p lib/modules
  # These would change the kernel, which the hosts share with the machine that runs the tests.
  for unit in systemd-{sysctl,modules-load,binfmt,pstore,random-seed}.service proc-sys-fs-binfmt_misc.{auto,}mount \
    sys-kernel-{debug,tracing,config}.mount sys-fs-fuse-connections.mount dev-hugepages.mount \
    systemd-journald-audit.socket {console-getty,getty@,getty-static,e2scrub_reap}.service \
    {apt-daily,apt-daily-upgrade,fstrim,e2scrub_all,dpkg-db-backup}.timer; do
    ln -sf /dev/null "etc/systemd/system/$unit"
  done
}

programs() {
  for version in $versions; do
    micromamba create -q -y -p "$PWD/$version" -c conda-forge --no-deps \
      kubernetes-{server,node,client}="$version" >/dev/null
  done
  micromamba create -q -y -p "$PWD/coredns" -c conda-forge --no-deps coredns >/dev/null
  suite_apt trixie /dev/null update
  suite_apt trixie /dev/null download etcd-server etcd-client
  suite_apt bookworm /dev/null update
  suite_apt bookworm /dev/null download containernetworking-plugins
  for deb in *.deb; do dpkg-deb -x "$deb" debian; done
}

# Laid out like the Kubernetes project's: one signed flat repository a minor, with the same units and dependencies.
packages() {
  export GNUPGHOME=$PWD/gnupg
  mkdir -m 700 gnupg debian
  gpg -q --batch --passphrase '' --quick-generate-key "Keelyard tests" rsa2048 sign never
  suite_apt bookworm "$cache/tree/var/lib/dpkg/status" -y -d --no-install-recommends install containerd nfs-kernel-server
  for file in "$cache"/apt-bookworm/archives/*.deb; do
    dpkg-deb -R "$file" root
    dpkg-deb -Znone -b root debian >/dev/null
    rm -r root
  done
  (cd debian && apt-ftparchive packages . >Packages && apt-ftparchive release . >../Release && mv ../Release .)
  for version in $versions; do (
    mkdir -p "kubernetes/v${version%.*}"
    cd "kubernetes/v${version%.*}"
    install -D -t root/opt/cni/bin "$cache"/programs/debian/usr/lib/cni/{bridge,host-local,loopback}
    deb kubernetes-cni 1.1.1-1.1 libc6
    install -D -t root/usr/bin "$cache/programs/$version/bin/kubectl"
    deb kubectl "$version-1.1" libc6
    install -D -t root/usr/bin "$cache/programs/$version/bin/kubelet"
    install -D -m 644 /dev/stdin root/lib/systemd/system/kubelet.service <<'UNIT'
[Service]
ExecStart=/usr/bin/kubelet
Restart=always
StartLimitInterval=0
RestartSec=10
[Install]
WantedBy=multi-user.target
UNIT
    deb kubelet "$version-1.1" "iptables, kubernetes-cni, mount, util-linux"
    install -D -t root/usr/bin "$cache/programs/$version/bin/kubeadm"
    install -D -m 644 /dev/stdin root/lib/systemd/system/kubelet.service.d/10-kubeadm.conf <<'UNIT'
[Service]
EnvironmentFile=-/var/lib/kubelet/kubeadm-flags.env
ExecStart=
ExecStart=/usr/bin/kubelet --bootstrap-kubeconfig=/etc/kubernetes/bootstrap-kubelet.conf --kubeconfig=/etc/kubernetes/kubelet.conf --config=/var/lib/kubelet/config.yaml $KUBELET_KUBEADM_ARGS
UNIT
    deb kubeadm "$version-1.1" libc6
    apt-ftparchive packages . >Packages
    apt-ftparchive release . >../Release
    gpg -q --clearsign -o InRelease ../Release
    gpg -q --armor --export >Release.key
  ); done
  gpgconf --kill gpg-agent
}

images() {
  mkdir -p blobs manifests root/{bin,tmp}
  local tree=$cache/tree/
  cp "$tree/bin/busybox" root/bin/
  for applet in $(root/bin/busybox --list); do [ "$applet" = busybox ] || ln -s busybox "root/bin/$applet"; done
  program "$tree/usr/sbin/nft"
  # Without it nft lists `tcp` as 6, and a kube-proxy that restarts deletes every Service's entry as a stray.
  install -D -m 644 "$tree/etc/protocols" root/etc/protocols
  for library in $(chroot "$tree" ldd /usr/sbin/nft | grep -o '/[^ ]*') /lib/"$(gcc -print-multiarch)"/lib{resolv.so.2,pthread.so.0,dl.so.2}; do
    chroot "$tree" cat "$library" | install -D /dev/stdin "root$library"
  done
  base=$(layer)

  # kubeadm's upgrade check runs `pause -v` as a Job, and waits for it to end.
  mkdir root
  gcc -static -Os -x c -o root/pause - <<'C'
#include <signal.h>
#include <unistd.h>
static void leave(int signal) { _exit(0); }
int main(int count, char **words) { if (count > 1) return 0; signal(SIGTERM, leave); for (;;) pause(); }
C
  image pause '["/pause"]'
  mkdir root
  image busybox null
  # The etcd images that Kubernetes builds hold no etcdutl.
  program "$cache"/programs/debian/usr/bin/etcd{,ctl}
  image etcd:3.5.16-0 null

  # This CoreDNS is older than the `disable` lines of kubeadm's Corefile.
  program "$cache/programs/coredns/bin/coredns"
  script start <<'SH'
#!/bin/sh
grep -v disable /etc/coredns/Corefile >/dev/shm/Corefile
exec coredns -conf /dev/shm/Corefile
SH
  image coredns '["start"]'

  # Not kube-vip: it holds the address while it can, and only once its kubeconfig is allowed to take a lease.
  program "$cache/programs/${versions##* }/bin/kubectl"
  script start <<'SH'
#!/bin/sh
release() { ip addr del "$address/32" dev "$vip_interface" 2>/dev/null; }
trap 'release; exit' TERM
while sleep 2; do
  ip addr show dev "$vip_interface" | grep -q " $address/" && continue
  arping -q -D -c 1 -w 1 -I "$vip_interface" "$address" || continue
  kubectl --kubeconfig /etc/kubernetes/admin.conf --server "https://kubernetes:$port" auth can-i -q -n kube-system create leases || continue
  sleep $((RANDOM % 4))
  arping -q -D -c 1 -w 1 -I "$vip_interface" "$address" || continue
  ip addr add "$address/32" dev "$vip_interface" && arping -q -U -c 1 -I "$vip_interface" "$address"
done
SH
  image kube-vip '["start"]'

  for version in $versions; do
    for name in kube-{apiserver,controller-manager,scheduler}; do
      program "$cache/programs/$version/bin/$name"
      image "$name:v$version" null
    done
    # kube-proxy is privileged, so it gets a writable /proc/sys of the shared kernel.
    install -D "$cache/programs/$version/bin/kube-proxy" root/usr/local/bin/kube-proxy.real
    script kube-proxy <<'SH'
#!/bin/sh -e
mount --bind /proc/sys /proc/sys
mount --bind /proc/sys/net /proc/sys/net
mount -o remount,bind,ro /proc/sys
mount -o remount,bind,ro /sys
exec kube-proxy.real "$@"
SH
    image "kube-proxy:v$version" null
  done
}

part tree
part programs
part packages deb
part images blob layer image

import { apiServerManifest, ownHeader } from "../config/host-files.ts";
import { putFile, type Script, sh } from "../ssh/script.ts";
import type { FileItem, Item } from "./items.ts";
import { firewallChain, type ItemName, receiptFolder, receiptRoot } from "./receipts.ts";

/**
 * Each of these functions takes an item's name and its receipt. `keep_KIND` notes what is there before Keelyard first
 * changes it, and `undo_KIND` puts that back. They need `aptFunctions` and `itemFunctions`.
 */
export function undoFunctions(scope: string): Script {
  const installed = `${receiptRoot}/${scope}/installed`;
  return sh`keep_files() {
      if [ -d "$1" ]; then fail "$1 is a folder, and not a file"; fi
      if [ -e "$1" ] || [ -L "$1" ]; then cp -a "$1" "$2/earlier"; fi
      local folder=\${1%/*}
      while [ -n "$folder" ] && [ ! -e "$folder" ]; do echo "$folder" >>"$2/folders"; folder=\${folder%/*}; done
    }
    undo_files() {
      if [ -e "$2/earlier" ] || [ -L "$2/earlier" ]; then
        mkdir -p "\${1%/*}/"; cp -aT "$2/earlier" "\${1%/*}/.keelyard-draft"; mv -T "\${1%/*}/.keelyard-draft" "$1"
      elif grep -qsE -- "=$1\\$" ${apiServerManifest}; then
        fail "$1 stays, since a flag of the API server names it: take the flag out of the file too"
      elif [ -e "$1.dpkg-dist" ]; then
        # A package that came later left its own version of the file beside ours.
        mv -T "$1.dpkg-dist" "$1"
      else
        rm -f "$1"
        if [ -e "$2/folders" ]; then xargs rmdir <"$2/folders" 2>/dev/null || true; fi
      fi
    }

    keep_sysctls() {
      sysctl -n "$1" >"$2/earlier" || fail "this kernel has no $1: check the name, or load its module with a file in /etc/modules-load.d"
    }
    undo_sysctls() { rm -f "$(sysctl_file "$1")"; sysctl -q -e -w "$1=$(cat "$2/earlier")"; }

    keep_packages() { [ -n "$(apt-mark showmanual "$1")" ] || touch "$2/automatic"; }
    undo_packages() { if [ -e "$2/automatic" ] && [ -n "$(installed "$1")" ]; then unlocked apt-mark auto "$1"; fi; }
    add_packages() {
      local name missing=()
      for name; do [ -n "$(installed "$name")" ] || missing+=("$name"); done
      if [ \${#missing[@]} -gt 0 ]; then
        apt_update
        # apt would read an unknown name as a pattern.
        for name in "\${missing[@]}"; do
          grep -qxF "Package: $name" <(apt-cache show "$name" 2>/dev/null) || fail "the machine's apt sources have no package $name"
        done
        apt_install -s --no-remove "\${missing[@]}" | awk '$1 == "Inst" && $3 !~ /^\\[/ { print $2 }' >>${installed}
        apt_install --no-remove "\${missing[@]}"
      fi
      unlocked apt-mark manual "$@"
    }
    removed_by() { apt-get -s -o APT::AutoRemove::SuggestsImportant=false "$@" | awk '$1 == "Remv" { print $2 }' | sort; }
    remove_unused_packages() {
      [ -e ${installed} ] || return 0
      local name candidates unused=()
      candidates=$(comm -12 <(sort -u ${installed}) <(removed_by autoremove))
      for name in $candidates; do
        if [ -z "$(comm -13 <(echo "$candidates") <(removed_by remove "$name"))" ]; then unused+=("$name"); fi
      done
      if [ \${#unused[@]} -gt 0 ]; then unlocked apt-get -q -y remove "\${unused[@]}"; fi
      for name in $(sort -u ${installed}); do [ -z "$(installed "$name")" ] || echo "$name"; done >${installed}.new
      mv ${installed}.new ${installed}
    }

    keep_authorizedKeys() { :; }
    undo_authorizedKeys() {
      local keys; keys=$(keys_file "$1")
      [ -e "$keys" ] && [ -e "$2/line" ] || return 0
      cp -p "$keys" "$keys.keelyard"
      grep -vxFf "$2/line" "$keys" >"$keys.keelyard" || [ $? = 1 ]
      mv "$keys.keelyard" "$keys"
    }

    keep_firewall() { :; }
    undo_firewall() {
      systemctl -q disable --now "$1" 2>/dev/null || true
      rm -f "/etc/systemd/system/$1"; systemctl daemon-reload
    }`;
}

/** The receipt comes first, and whole, so that an item is never on a machine without what it replaced. */
export function openReceipt(scope: string, item: ItemName): Script {
  const receipt = receiptFolder(scope, item);
  const draft = `${receiptRoot}/${scope}/.draft`;
  return sh`if [ ! -d ${receipt} ]; then
      mkdir -p -m 700 /var/lib/keelyard; mkdir -p -m 700 ${receiptRoot}; rm -rf ${draft}; mkdir -p ${draft}
      keep_${item.kind} ${item.name} ${draft}
      echo ${item.kind} ${item.name} >${draft}/item
      sync -f ${draft}; mv ${draft} ${receipt}
    fi
    : >${receipt}/digests`;
}

/** The last act for an item. Until then, it counts as not there. */
export function closeReceipt(scope: string, item: Item): Script {
  const receipt = receiptFolder(scope, item);
  return sh`state_of ${item.kind} ${item.name} ${receipt} >${receipt}/state
    echo ${item.digest} ${item.secretDigest} >${receipt}/digests`;
}

export function undoItem(scope: string, item: ItemName): Script {
  const receipt = receiptFolder(scope, item);
  return sh`if [ -d ${receipt} ]; then : >${receipt}/digests; undo_${item.kind} ${item.name} ${receipt}; fi`;
}

/** `printf` is built into bash, so the content is in no argument list. */
export function putItemFile({ name: path, content, mode, owner }: FileItem): Script {
  const folder = path.slice(0, path.lastIndexOf("/") + 1);
  const draft = `${folder}.keelyard-draft`;
  const unknownOwner = `the machine has no ${owner} to own ${path}`;
  return sh`mkdir -p ${folder}; rm -f ${draft}
    (umask 077; printf %s ${content.toString("base64")} | base64 -d >${draft})
    chown ${owner} ${draft} || { rm ${draft}; fail ${unknownOwner}; }
    chmod ${mode} ${draft}; mv -T ${draft} ${path}`;
}

/** The file's name sorts after 99-sysctl.conf, which stands for /etc/sysctl.conf. */
export function putSysctl(name: string, value: string): Script {
  const refused = `the kernel refuses the value ${value} for ${name}`;
  return sh`refusal=$(sysctl -q -w ${`${name}=${value}`} 2>&1) && [ -z "$refusal" ] || fail ${refused}: "$refusal"
    printf %s ${`${ownHeader}${name} = ${value}\n`} >"$(sysctl_file ${name})"`;
}

/** The line ends in the scope, so a line with the same key that someone else wrote is never taken for it. */
export function putAuthorizedKey(scope: string, item: ItemName, line: string): Script {
  const receipt = receiptFolder(scope, item);
  const [user = ""] = item.name.split(":");
  return sh`undo_authorizedKeys ${item.name} ${receipt}
    printf '%s\\n' ${`${line} keelyard:${scope}`} >${receipt}/line
    keys=$(keys_file ${item.name})
    [ -d "\${keys%/*}" ] || install -d -m 700 -o ${user} "\${keys%/*}"
    [ -e "$keys" ] || install -m 600 -o ${user} /dev/null "$keys"
    [ -z "$(tail -c 1 "$keys")" ] || echo >>"$keys"
    cat ${receipt}/line >>"$keys"`;
}

/**
 * A pod's traffic is forwarded by its node, and leaves with the node's address. A mount is the node's own traffic, and
 * is not forwarded. The mangle table comes before the rules of kube-proxy and the pod network, which would accept it.
 */
export function putFirewall(unit: string, server: string): Script {
  const iptables = "iptables -w -t mangle";
  const removals = [`-D FORWARD -j ${firewallChain}`, `-F ${firewallChain}`, `-X ${firewallChain}`];
  const rules = [
    `-N ${firewallChain}`,
    ...["tcp", "udp"].map((protocol) => `-A ${firewallChain} -d ${server} -p ${protocol} --dport 2049 -j DROP`),
    `-I FORWARD -j ${firewallChain}`,
  ];
  const lines = [
    "[Unit]",
    "Description=Keep pods away from the NFS server",
    "Wants=network-online.target",
    "After=network-online.target nftables.service netfilter-persistent.service",
    "Before=kubelet.service",
    "[Service]",
    "Type=oneshot",
    "RemainAfterExit=yes",
    "Restart=on-failure",
    "RestartSec=10",
    ...removals.map((words) => `ExecStartPre=-${iptables} ${words}`),
    ...rules.map((words) => `ExecStart=${iptables} ${words}`),
    ...removals.map((words) => `ExecStop=-${iptables} ${words}`),
    "[Install]",
    "WantedBy=multi-user.target",
  ];
  return sh`${putFile(`/etc/systemd/system/${unit}`, `${ownHeader}${lines.join("\n")}\n`)}
    systemctl daemon-reload
    systemctl -q enable ${unit}
    systemctl restart ${unit} || { journalctl -q -o cat -n 8 -u ${unit} >&2; exit 1; }`;
}

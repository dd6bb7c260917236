import type { CodeTable } from "../code-table.ts";

export const proxmoxCodes = {
  "proxmox-ca-file": {
    meaning: "`tls.caFile` cannot be read, or holds no PEM certificate.",
    fix: "Copy /etc/pve/pve-root-ca.pem from a Proxmox host to that path.",
  },
  "proxmox-certificate-untrusted": {
    meaning: "The endpoint's certificate is not signed by a trusted authority, or is for another name.",
    fix: "Add `tls.caFile` or `tls.fingerprint`.",
  },
  "proxmox-certificate-changed": {
    meaning: "The endpoint's certificate is not the one that `tls.fingerprint` pins.",
    fix: "Check the new fingerprint on the host and pin it, or use `tls.caFile`.",
  },
  "proxmox-unreachable": { meaning: "The Proxmox API did not answer.", fix: "Check the endpoint and the way to it." },
  "proxmox-sign-in-failed": {
    meaning: "Proxmox refused the password or token, or wants a second factor.",
    fix: "Check the credentials; use a token for an account with a second factor.",
  },
  "proxmox-privilege-missing": {
    meaning: "The account lacks a privilege.",
    fix: "Grant what `keelyard doctor` lists.",
  },
  "proxmox-version": {
    meaning: "This version of Proxmox VE is not 8 or 9, or is too old for `image` or for an override.",
    fix: "Upgrade Proxmox, or Keelyard.",
  },
  "proxmox-endpoint-changed": {
    meaning: "The endpoint has changed, and none of the fleet's VMs is behind the new one.",
    fix: "Put it back, or destroy the fleet before moving.",
  },
  "proxmox-host-missing": { meaning: "`hosts` names a node that Proxmox does not have.", fix: "Correct the name." },
  "proxmox-host-unreachable": {
    meaning: "A Proxmox node is offline, so its VMs cannot be told from missing ones.",
    fix: "Bring it back, or remove it and its VMs from the Proxmox cluster.",
  },
  "proxmox-host-unlisted": {
    meaning: "A VM runs on a node that is not in `hosts`.",
    fix: "Migrate it in Proxmox, or rebuild it with --replace.",
  },
  "proxmox-host-too-small": {
    meaning: "A node has too few processors or PCI devices, or too little memory, for its VMs.",
    fix: "Make the VMs smaller, or add a host.",
  },
  "proxmox-overcommitted": {
    meaning: "The VMs may use more memory or thin storage than is free.",
    fix: "Make them smaller, or add room.",
  },
  "proxmox-bridge-missing": {
    meaning: "A node lacks the bridge, or the account may not use it.",
    fix: "Correct `nic.bridge`, or grant SDN.Use.",
  },
  "proxmox-bridge-mtu": {
    meaning: "A card's MTU is, or may be, larger than that of its bridge.",
    fix: "Raise the bridge's MTU, or lower `mtu`.",
  },
  "proxmox-mapping-missing": {
    meaning: "A PCI mapping does not exist, may not be used by the account, or has no device on a VM's host.",
    fix: "Correct its name, grant Mapping.Use, or add the host's device to it.",
  },
  "proxmox-pool-missing": {
    meaning: "The resource pool does not exist, or the account may not see it.",
    fix: "Make it with `pveum pool add`, and grant Pool.Audit and Pool.Allocate on it.",
  },
  "proxmox-ha-local-disk": {
    meaning: "A VM under Proxmox HA has a disk that other hosts cannot reach.",
    fix: "Use shared storage, or ZFS replication.",
  },
  "proxmox-override-invalid": {
    meaning: "An override names an option or a property that Proxmox lacks, or has a value that it would refuse.",
    fix: "Correct it as the hint says; `man qm.conf` lists the options.",
  },
  "proxmox-override-owned": {
    meaning: "An override names an option that Keelyard sets itself, or that would break a node.",
    fix: "Use the key that the hint names.",
  },
  "proxmox-override-root-only": {
    meaning: "Proxmox lets only root@pam, with its password, set or change this option.",
    fix: "Use a resource mapping, set it in the template, or sign in as root@pam.",
  },
  "proxmox-no-import-storage": {
    meaning: "A host has no storage that allows the content type `import`, so it cannot download `image`.",
    fix: "Run the `pvesm` command of the hint.",
  },
  "proxmox-download-failed": {
    meaning: "A host could not download the image, or the file has another checksum.",
    fix: "Correct `image.url` or `image.checksum`.",
  },
  "proxmox-download-stays": {
    meaning: "A template was deleted, and the account may not delete the image that it was made from.",
    fix: "Run the `pvesm free` command of the hint.",
  },
  "proxmox-older-template": {
    meaning: "VMs were made from another template or image than the file names now.",
    fix: "Run `keelyard apply --reimage`, or follow the hint.",
  },
  "proxmox-no-dns": {
    meaning: "New VMs would get their host's DNS servers, which they cannot use.",
    fix: "Set `vm.nameservers`.",
  },
  "proxmox-storage-missing": {
    meaning: "A node has no active storage of that name for VM disks.",
    fix: "Correct `storage`, or enable it there.",
  },
  "proxmox-storage-full": {
    meaning: "The disks do not fit on their storage.",
    fix: "Free space, make them smaller, or choose another storage.",
  },
  "proxmox-template-missing": {
    meaning: "No VM template has that name or id.",
    fix: "Correct `template`, or make one.",
  },
  "proxmox-template-unfit": {
    meaning: "The template is ambiguous, lacks a cloud-init drive, overrides cloud-init data, or has extra drives.",
    fix: "Change the template as the hint says.",
  },
  "proxmox-disk-layout": {
    meaning: "A VM or template has no root disk, or another drive in the root disk's slot.",
    fix: "Rearrange its drives in Proxmox, or choose another bus.",
  },
  "proxmox-disk-shrinks": {
    meaning: "A disk is larger than the file says, and disks only grow.",
    fix: "Write its present size or more.",
  },
  "proxmox-vm-too-small": {
    meaning: "A VM has less memory, disk or processors than its role needs.",
    fix: "Raise the figure.",
  },
  "proxmox-driver": {
    meaning: "Debian's genericcloud kernel has no driver for this bus or network card.",
    fix: "Use virtio, or a template made from a generic image.",
  },
  "proxmox-control-planes-together": {
    meaning: "One host carries so many control planes that its loss stops the cluster.",
    fix: "List three hosts or more.",
  },
  "proxmox-no-virtual-ip": {
    meaning: "With DHCP no virtual IP is reserved, so the cluster cannot grow to three control planes.",
    fix: "Set `controlPlane.virtualIp`.",
  },
  "proxmox-range-too-small": {
    meaning: "The address range cannot hold the VMs and the virtual IP.",
    fix: "Widen `addresses.range`.",
  },
  "proxmox-address-fixed": {
    meaning: "The file would change or reuse the address of a node.",
    fix: "Put the addresses back, or rebuild the node.",
  },
  "proxmox-address-outside": {
    meaning: "A node keeps an address that the range no longer holds.",
    fix: "Keep that address free of other uses.",
  },
  "proxmox-no-address": {
    meaning: "The guest agent did not report an address from DHCP, or the image may lack the agent.",
    fix: "Install qemu-guest-agent in the template, or use a range.",
  },
  "proxmox-power-timeout": {
    meaning: "Proxmox accepted a start or a stop, and the VM did not reach that state.",
    fix: "Read the VM's task history, and `ha-manager status` if HA manages it.",
  },
  "proxmox-renamed": {
    meaning: "The file renames the control planes, keeps only those whose VMs are gone, or gives a VM another role.",
    fix: "Put the name back. After a lower `count`, apply the earlier one first.",
  },
  "proxmox-key-lost": {
    meaning: "The SSH key that Keelyard made was lost with the state.",
    fix: "Set `ssh.privateKey` and apply.",
  },
  "proxmox-task-warning": {
    meaning: "Proxmox did what was needed, with a warning.",
    fix: "Read the task's log in Proxmox.",
  },
  "proxmox-refused": {
    meaning: "Proxmox refused a call, or a task failed.",
    fix: "Put right what it names; the next run carries on.",
  },
} satisfies CodeTable;

import type { Json } from "../../support/sandbox.ts";
import {
  entriesOf,
  flatten,
  type HandChange,
  type Loss,
  type Platform,
  rowsOf,
  type Settings,
  type Thing,
  type World,
} from "../platform.ts";
import { edits, starts } from "./edits.ts";

/** A clone has no name until it is complete, and an image's VM is no template until it has been converted. */
const vmsOf = (world: World) =>
  rowsOf(world, "proxmox/vms").filter(
    ({ config }) => config.name && !config.template && !config.name.startsWith("keelyard-"),
  );
const extraDiskIn = (drive: string) => /serial=keelyard-(?!data\b)(\w+)/.exec(drive)?.[1];
const kindOf = (group: string) => ({ cp: "controlPlane", nfs: "nfs" })[group] ?? "worker";
const isMachine = ({ kind }: Thing) => ["controlPlane", "nfs", "worker"].includes(kind);

/** The walks' names have no hyphen, so a VM's name is CLUSTER-GROUP-NUMBER. */
function thingsOfVm(vm: Json, volumes: Json[]): Thing[] {
  const { name } = vm.config;
  const [cluster, group] = name.split("-");
  const id = `vm ${vm.id}`;
  const kind = kindOf(group);
  const healthy = vm.guest?.state === "up";
  const guard = `${cluster}/${kind === "controlPlane" ? name : group}`;
  const protection = kind === "worker" ? "exact name" : "forbidden";
  const own = volumes.filter(({ owner }) => owner === vm.id);
  const uses = Object.values<string>(vm.config).flatMap((value) => /^[\w-]+:vm-\d+-disk-\d+/.exec(value) ?? []);
  const things: Thing[] = [
    { id, kind, name, cluster, guard, protection, healthy, uses },
    ...own.map((volume) => ({ id: volume.id, kind: "volume", name: volume.id, cluster, healthy: true })),
  ];
  const extras = Object.values<string>(vm.config).filter(extraDiskIn);
  for (const disk of extras.map(extraDiskIn)) {
    things.push({
      id: `${id} ${disk}`,
      kind: "dataDisk",
      name: `${name}/${disk}`,
      cluster,
      guard,
      protection,
      healthy,
    });
  }
  const isExtra = (volume: Json) => extras.some((drive) => drive.startsWith(`${volume.id},`));
  // Known by its VM, since a move to another storage gives it another volume.
  if (own.some((volume) => !volume.image && !volume.id.endsWith("cloudinit") && !isExtra(volume))) {
    things.push({ id: `${id} data`, kind: "dataDisk", name, cluster, guard, protection, healthy });
  }
  if (vm.config.usb0) things.push({ id: `${id} usb`, kind: "device", name, cluster, healthy: true, partOf: id });
  return things;
}

function things(world: World): Thing[] {
  const parts = vmsOf(world).flatMap((vm) => thingsOfVm(vm, rowsOf(world, "proxmox/volumes")));
  const planes = parts.filter(({ kind }) => kind === "controlPlane");
  const clusters = [...new Set(planes.map(({ cluster }) => String(cluster)))].map(
    (name): Thing => ({
      id: `cluster ${name}`,
      kind: "cluster",
      name,
      cluster: name,
      guard: name,
      protection: "forbidden",
      healthy: planes.some(({ cluster, healthy }) => cluster === name && healthy),
    }),
  );
  return [...clusters, ...parts];
}

/** Each VM that the file asks for, with its group's settings over those of `vm`. */
function machinesOf(file: Json) {
  return entriesOf(file.clusters).flatMap(([cluster, { vm, controlPlane, nodePools, nfs }]) =>
    entriesOf({ cp: controlPlane ?? {}, ...nodePools, ...(nfs && { nfs }) }).flatMap(([group, own]) => {
      const merged = ["disk", "nic", "overrides"].map((key) => [key, { ...vm[key], ...own[key] }]);
      const settings = { ...vm, ...own, ...Object.fromEntries(merged) };
      const numbers = Array.from({ length: own.count ?? 1 }, (_, index) => `-${index + 1}`);
      const names = (group === "nfs" ? [""] : numbers).map((number) => `${cluster}-${group}${number}`);
      return names.map((name) => ({ name, cluster, kind: kindOf(group), settings }));
    }),
  );
}

function wanted(file: Json): string[] {
  const machines = machinesOf(file).flatMap(({ kind, name, settings }) => [
    `${kind} ${name}`,
    ...(settings.dataDisk || kind === "nfs" ? [`dataDisk ${name}`] : []),
    ...Object.keys(settings.extraDisks ?? {}).map((disk) => `dataDisk ${name}/${disk}`),
  ]);
  return [...Object.keys(file.clusters).map((name) => `cluster ${name}`), ...machines];
}

function declares(file: Json, name: string): boolean {
  const [cluster, part] = name.split("/");
  const spec = file.clusters[cluster];
  if (!spec || !part) return spec !== undefined;
  if (part === "nfs") return spec.nfs !== undefined;
  return spec.nodePools?.[part] !== undefined || machinesOf(file).some((machine) => machine.name === part);
}

/** A lower `count` may keep only control planes that were deleted by hand. To build those would be a new, empty cluster. */
function isTrueError({ code, message }: Json, world: World, file: Json): boolean {
  if (code !== "proxmox-renamed") return false;
  const [cluster] = message.split("-");
  const planes = things(world).filter((thing) => thing.kind === "controlPlane" && thing.cluster === cluster);
  return planes.length > 0 && !planes.some(({ name }) => wanted(file).includes(`controlPlane ${name}`));
}

/** A node that leaves the file goes only once all the wanted nodes of its role have been started. */
function gaps({ thing, left }: Loss, file: Json): string[] | undefined {
  if (thing.kind !== "worker" && thing.kind !== "controlPlane") return undefined;
  const peers = machinesOf(file).filter(({ cluster, kind }) => cluster === thing.cluster && kind === thing.kind);
  if (peers.length === 0 || peers.some(({ name }) => name === thing.name)) return undefined;
  const isUp = (name: string) => left.some((other) => isMachine(other) && other.name === name && other.healthy);
  return peers.map(({ name }) => name).filter((name) => !isUp(name));
}

function describeDisk(slot: string, drive: string) {
  const [volume, ...options] = drive.split(",");
  // `ssd` comes from the template, and is lost on a bus that lacks it.
  const { size, ssd, ...rest } = Object.fromEntries(options.map((option) => option.split("=")));
  return { bus: slot.replace(/\d+$/, ""), storage: volume.split(":")[0], size, options: rest };
}

function settingsOfVm({ config, pending, guest, pool, ha }: Json) {
  const { description, smbios1, sshkeys, usb0, net0, ipconfig0, boot, ...options } = config;
  const disks: Json = {};
  for (const [slot, drive] of entriesOf(options).filter(([, value]) => /:vm-\d+-/.test(value))) {
    const role = drive.includes("cloudinit")
      ? "cloudInit"
      : drive.includes("keelyard-data")
        ? "dataDisk"
        : (extraDiskIn(drive) ?? "disk");
    disks[slot.startsWith("unused") ? slot : role] = describeDisk(slot, drive);
    // Only a migration notes the size of the cloud-init drive, which is always the same.
    if (role === "cloudInit") delete disks[role].size;
    if (boot === `order=${slot}`) disks.boot = role;
    delete options[slot];
  }
  const nic = Object.fromEntries(
    (net0 ?? "")
      .replace(/^(\w+)=[\w:]+/, "model=$1")
      .split(",")
      .map((pair: string) => pair.split("=")),
  );
  for (const [name, value] of entriesOf(options).filter(([option]) => /^(net|ipconfig)\d/.test(option))) {
    options[name] = value.replace(/=(\w\w:){5}\w\w/, "").replace(/\d+\//, "CHOSEN/");
  }
  const address = ipconfig0?.replace(/ip=[\d.]+/, "ip=CHOSEN");
  // The address that the guest took at its last start.
  const hasAddress = ipconfig0?.includes(`ip=${guest?.address}/`);
  return flatten({
    cores: 1,
    sockets: 1,
    ...options,
    ...disks,
    nic,
    address,
    hasAddress,
    pool,
    ha,
    pending,
    state: guest?.state,
  });
}

function settings(world: World): Settings {
  const label = (name: string) => `${kindOf(name.split("-")[1])} ${name}`;
  const vms = vmsOf(world);
  const addresses = vms.flatMap(({ guest }) => guest?.address ?? []);
  const owners = rowsOf(world, "proxmox/vms").map(({ id }) => id);
  const strays = rowsOf(world, "proxmox/volumes").filter(({ owner }) => !owners.includes(owner));
  return {
    ...Object.fromEntries(vms.map((vm) => [label(vm.config.name), settingsOfVm(vm)])),
    datacenter: flatten({
      sharedAddresses: addresses.filter((address, index) => addresses.indexOf(address) !== index),
      strayVolumes: strays.map(({ id }) => id),
    }),
  };
}

function expected(file: Json): Settings {
  const machines = machinesOf(file).map(({ kind, name, settings }) => [
    `${kind} ${name}`,
    {
      state: "up",
      boot: "disk",
      memory: Number.parseInt(settings.memory ?? "4G", 10) * 1024,
      cores: settings.cores ?? 2,
      cpu: settings.cpu ?? "x86-64-v2-AES",
      onboot: Number(settings.onBoot ?? true),
      nameserver: settings.nameservers?.join(" "),
      "disk.bus": settings.disk.bus ?? "virtio",
      "nic.model": settings.nic.model ?? "virtio",
      "nic.bridge": settings.nic.bridge ?? "vmbr0",
      "nic.tag": settings.nic.vlan,
      "nic.mtu": settings.nic.mtu,
      "nic.firewall": settings.overrides.net0 && 1,
      hostpci0: settings.pci && "mapping=gpu",
      searchdomain: settings.searchDomain,
      tablet: settings.overrides.tablet === false ? 0 : undefined,
      cpulimit: settings.overrides.cpulimit,
      pool: settings.resourcePool,
      ha: settings.ha && "started",
    },
  ]);
  return { ...Object.fromEntries(machines), datacenter: { sharedAddresses: undefined, strayVolumes: undefined } };
}

function meddle(what: string, change: Json): HandChange {
  return async (sandbox, pick, all) => {
    const vm = pick(all.filter(isMachine));
    if (!vm) return undefined;
    await sandbox.control("POST", "proxmox/vm", { name: vm.name, ...change });
    return `${what} ${vm.name}`;
  };
}

const host = { bridges: ["vmbr0", "vmbr1"], storages: { "local-lvm": {}, tank: {} } };

export const proxmox: Platform = {
  name: "proxmox",
  seed: {
    proxmox: {
      hosts: { pve1: host, pve2: host },
      vms: [
        { name: "debian", host: "pve1" },
        { name: "ubuntu", host: "pve1" },
      ],
      pools: ["k8s", "other"],
      mappings: { gpu: { pve1: 128, pve2: 128 } },
      users: { "ops@pve": {} },
    },
  },
  starts,
  edits,
  handChanges: {
    stop: [2, meddle("stop", { state: "stopped" })],
    delete: [2, meddle("delete", { state: "gone" })],
    memory: [1, meddle("change the memory of", { config: { memory: "3072" } })],
    onBoot: [1, meddle("take onboot off", { config: { onboot: null } })],
    nameserver: [1, meddle("set a name server on", { config: { nameserver: "192.0.2.99" } })],
    device: [1, meddle("plug a USB device into", { config: { usb0: "host=1234:5678" } })],
  },
  calls: ["write", "write", "write", "create", "start", "delete", "{update,configure}"],
  // An earlier file may have a smaller disk.
  rejections: ["proxmox-disk-shrinks"],
  isTrueError,
  firstApplyIsCheap: true,
  things,
  wanted,
  existing: () => [],
  declares,
  mustReplace: () => false,
  gaps,
  settings,
  expected,
  // The last three come from a VM's template, which it keeps until it is reimaged.
  irreversible: /^((disk|dataDisk|fast|logs)\.size|cloudInit\.storage|ostype|vga|disk\.options\.discard)$/,
};

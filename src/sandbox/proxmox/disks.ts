import type { Scene } from "../frame/emulator.ts";
import { demand } from "./access.ts";
import { type Config, hosts, type Storage, type Vm } from "./datacenter.ts";
import { type Endpoint, vmPath } from "./endpoint.ts";
import { badParameters, failure } from "./errors.ts";
import { driveNames } from "./options.ts";
import { digest, flag, formatted, joinKeys, nodeName, oneOf, required, storageId } from "./parameters.ts";
import {
  allocate,
  bytesOf,
  drivesOf,
  findStorage,
  findVolume,
  free,
  isCloudInit,
  requireRoom,
  roundUp,
  sizeText,
  storageIn,
  storeVolume,
} from "./storage.ts";
import { defineTask } from "./tasks.ts";
import { keepAsUnused, requireUnlocked, saveVm, vmIn, vmOf } from "./vm.ts";

function diskOf(vm: Vm, slot = ""): Config & { file: string } {
  const [, drive] = drivesOf(vm.config).find(([name]) => name === slot) ?? [];
  if (!drive) throw failure(`disk '${slot}' does not exist`);
  return drive;
}

function copyDisk(scene: Scene, vm: Vm, slot: string, storage: Storage): void {
  const drive = diskOf(vm, slot);
  const copy = allocate(scene, storage, findVolume(scene, vm.host, drive.file), isCloudInit(drive.file));
  vm.config[slot] = joinKeys({ ...drive, file: copy.id, size: sizeText(copy.size) }, "file");
}

function setLock(scene: Scene, given: Config, lock: string | undefined): void {
  const vm = vmIn(scene, given);
  if (lock) vm.config.lock = lock;
  else delete vm.config.lock;
  saveVm(scene, vm);
}

export const resizeTask = defineTask<Config>({
  type: "resize",
  share: 0.02,
  finish(scene, given): void {
    const { disk = "", size = "" } = given;
    const vm = vmIn(scene, given);
    requireUnlocked(vm, given.digest);
    const drive = diskOf(vm, disk);
    if (drive.media === "cdrom") throw failure("you can't resize a cdrom");
    const volume = findVolume(scene, vm.host, drive.file);
    const wanted = bytesOf(size) + (size.startsWith("+") ? volume.size : 0);
    if (wanted < volume.size) throw failure("shrinking disks is not supported");
    const storage = findStorage(scene, vm.host, storageIn(drive.file));
    requireRoom(scene, storage, { size: wanted - volume.size });
    storeVolume(scene, vm.host, { ...volume, size: roundUp(storage, wanted) });
    vm.config[disk] = joinKeys({ ...drive, size: sizeText(wanted) }, "file");
    saveVm(scene, vm);
  },
});

export const moveTask = defineTask<Config>({
  type: "qmmove",
  share: 0.3,
  finish(scene, given): void {
    const vm = vmIn(scene, given);
    const { file } = diskOf(vm, given.disk);
    const storage = findStorage(scene, vm.host, given.storage ?? "");
    requireRoom(scene, storage, findVolume(scene, vm.host, file));
    copyDisk(scene, vm, given.disk ?? "", storage);
    if (given.delete === "1") free(scene, vm.host, file);
    else keepAsUnused(vm.config, file);
    saveVm(scene, vm);
  },
});

function diskMovesOf(scene: Scene, vm: Vm, { target = "", targetstorage }: Config): { slot: string; to: Storage }[] {
  return drivesOf(vm.config).flatMap(([slot, { file }]) => {
    const { shared, name } = findStorage(scene, vm.host, storageIn(file));
    const to = findStorage(scene, target, shared ? name : (targetstorage ?? name));
    return shared ? [] : { slot, to };
  });
}

export const migrateTask = defineTask<Config>({
  type: "qmigrate",
  share: 0.2,
  begin: (scene, given) => setLock(scene, given, "migrate"),
  finish(scene, given): void {
    const vm = vmIn(scene, given);
    const moves = diskMovesOf(scene, vm, given);
    for (const { slot, to } of moves) {
      const { file } = diskOf(vm, slot);
      const from = findStorage(scene, vm.host, storageIn(file));
      // ZFS exports and imports only its own stream format (ZFSPoolPlugin.pm in pve-storage).
      if ((from.type === "zfspool") !== (to.type === "zfspool")) {
        throw failure(`cannot migrate from storage type '${from.type}' to '${to.type}'`);
      }
      requireRoom(scene, to, findVolume(scene, vm.host, file));
    }
    for (const { slot, to } of moves) {
      const { file } = diskOf(vm, slot);
      copyDisk(scene, vm, slot, to);
      free(scene, vm.host, file);
    }
    delete vm.config.lock;
    saveVm(scene, { ...vm, host: given.target ?? "" });
  },
  undo: (scene, given) => setLock(scene, given, undefined),
});

const disk = required(oneOf(...driveNames));

export const diskEndpoints: Endpoint[] = [
  {
    id: "vms.resize",
    method: "PUT",
    path: `${vmPath}/resize`,
    privilege: "VM.Config.Disk",
    parameters: { disk, size: required(formatted("size", /^\+?\d+(\.\d+)?[KMGT]?$/)), digest },
    handle: (request) => resizeTask.start(request, request.given),
  },
  {
    id: "vms.move",
    method: "POST",
    path: `${vmPath}/move_disk`,
    privilege: "VM.Config.Disk",
    parameters: { disk, storage: storageId, delete: flag, digest },
    handle(request): string {
      const { disk: slot, storage, digest: expected } = request.given;
      if (!storage) throw badParameters({ storage: "either set 'storage' or 'target-vmid'" });
      demand(request, `/storage/${storage}`, "Datastore.AllocateSpace");
      const vm = vmOf(request);
      requireUnlocked(vm, expected);
      if (storageIn(diskOf(vm, slot).file) === findStorage(request, vm.host, storage).name) {
        throw failure("you can't move to the same storage with same format");
      }
      return moveTask.start(request, request.given);
    },
  },
  {
    id: "vms.migrate",
    method: "POST",
    path: `${vmPath}/migrate`,
    privilege: "VM.Migrate",
    parameters: { target: required(nodeName), targetstorage: storageId },
    handle(request): string {
      const { target = "", targetstorage } = request.given;
      if (target === request.node) throw badParameters({ target: "target is local node." });
      const host = hosts(request).peek(target);
      if (!host) throw failure(`no such cluster node '${target}'`);
      const vm = vmOf(request);
      requireUnlocked(vm);
      if (vm.guest) throw failure("can't migrate running VM without --online");
      if (targetstorage) demand(request, `/storage/${targetstorage}`, "Datastore.AllocateSpace");
      diskMovesOf(request, vm, request.given);
      if (!host.online) throw failure("Can't connect to destination address using public key");
      return migrateTask.start(request, request.given);
    },
  },
];

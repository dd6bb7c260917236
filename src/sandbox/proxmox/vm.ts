import { createHash } from "node:crypto";
import type { Scene } from "../frame/emulator.ts";
import { type Config, type Vm, vms } from "./datacenter.ts";
import { failure } from "./errors.ts";
import { isDrive } from "./options.ts";
import { splitKeys } from "./parameters.ts";
import { drivesOf, free, isCloudInit } from "./storage.ts";

/** pvestatd gathers names and states every ten seconds. */
export const statisticsMs = 10_000;

export function loadVm(scene: Scene, host: string, id: string | number | undefined): Vm {
  const vm = vms(scene).get(String(id));
  if (vm?.host !== host) throw failure(`Configuration file 'nodes/${host}/qemu-server/${id}.conf' does not exist`);
  return vm;
}

/** The VM that a task's parameters name. */
export function vmIn(scene: Scene, given: Config): Vm {
  return loadVm(scene, given.node ?? "", given.vmid);
}

export function vmOf(request: Scene & { node: string; given: Config }): Vm {
  return loadVm(request, request.node, request.given.vmid);
}

export function saveVm(scene: Scene, vm: Vm): void {
  vms(scene).set(String(vm.id), vm);
}

export function lowestFreeId(scene: Scene, from = 100): number {
  let id = from;
  while (vms(scene).has(String(id))) id++;
  return id;
}

export function newVm(id: number, host: string, config: Config, seenFrom: number): Vm {
  return { id, host, config, pending: {}, hasAgent: true, boots: 0, stale: { until: seenFrom, status: "unknown" } };
}

export const statusOf = (vm: Vm): "running" | "stopped" => (vm.guest ? "running" : "stopped");

export function digestOf({ config, pending }: Vm): string {
  return createHash("sha1")
    .update(JSON.stringify([config, pending]))
    .digest("hex");
}

export function requireUnlocked(vm: Vm, digest?: string): void {
  if (digest && digest !== digestOf(vm)) throw failure("checksum mismatch (file change by other user?)");
  if (vm.config.lock) throw failure(`VM is locked (${vm.config.lock})`);
}

export function requireUnprotected(vm: Vm, action: string): void {
  if (vm.config.protection === "1") throw failure(`${action} - protection mode enabled`);
}

export function bootOrderOf(config: Config): string[] {
  return splitKeys(config.boot, "legacy").order?.split(/[;, ]/) ?? [];
}

export function keepAsUnused(config: Config, volumeId: string): void {
  let index = 0;
  while (config[`unused${index}`]) index++;
  config[`unused${index}`] = volumeId;
}

/** Makes pending values current. A disk that loses its slot is kept as `unusedN`, until a slot names it again. */
export function applyPending(scene: Scene, vm: Vm, isDue: (option: string) => boolean = () => true): void {
  const before = drivesOf(vm.config).map(([, drive]) => drive.file);
  for (const [option, value] of Object.entries(vm.pending).filter(([option]) => isDue(option))) {
    if (value === null) delete vm.config[option];
    else vm.config[option] = value;
    delete vm.pending[option];
  }
  const waiting = Object.entries(vm.pending).flatMap(([key, value]) => (isDrive(key) && value ? [[key, value]] : []));
  const attached = [...drivesOf(vm.config), ...drivesOf(Object.fromEntries(waiting))].map(([, drive]) => drive.file);
  for (const [key, value] of Object.entries(vm.config)) {
    if (key.startsWith("unused") && attached.includes(value)) delete vm.config[key];
  }
  for (const volumeId of before.filter((file) => !attached.includes(file))) {
    if (isCloudInit(volumeId)) free(scene, vm.host, volumeId);
    else keepAsUnused(vm.config, volumeId);
  }
}

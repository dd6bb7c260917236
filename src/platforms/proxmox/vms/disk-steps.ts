import { type Diagnostic, error, warning } from "../../../diagnostics/diagnostic.ts";
import { gibibyte, mebibyte } from "../../../spec/fields.ts";
import { formatDiskSize, formatProperties, type Properties } from "../api/property-string.ts";
import type { Bus, DiskSettings } from "../groups.ts";
import { cloudInitDriveOf, type Drive, dataDiskOf, dataSerial, rootDiskOf } from "../live/drives.ts";
import type { WantedVm } from "../wanted.ts";
import type { Step } from "./step.ts";

type DiskKey = "disk" | "dataDisk";

/** The drive options that only some buses take. */
const busesOf: Record<string, Bus[]> = {
  iothread: ["virtio", "scsi"],
  ro: ["virtio", "scsi"],
  ssd: ["scsi", "sata"],
  wwn: ["scsi", "sata"],
  queues: ["scsi"],
  product: ["scsi"],
  vendor: ["scsi"],
  scsiblock: ["scsi"],
  model: [],
};

/** LVM rounds a volume up to whole extents. */
const extent = 4 * mebibyte;

function freeSlot(config: Properties, bus: Bus): string {
  let index = 1;
  while (config[`${bus}${index}`]) index++;
  return `${bus}${index}`;
}

function reshape(key: DiskKey, wanted: DiskSettings, live: Drive, slot: string): Step[] {
  const kept = Object.entries(live.properties).filter(([option]) => busesOf[option]?.includes(wanted.bus) ?? true);
  const steps: Step[] = [];
  if (live.bus !== wanted.bus || (key === "disk" && live.slot !== slot)) {
    const options = { [live.slot]: null, [slot]: formatProperties(Object.fromEntries(kept), "file") };
    steps.push({ path: `${key}.bus`, before: live.slot, after: slot, requires: "restart", options });
  }
  if (wanted.storage && live.storage !== wanted.storage) {
    const parameters = { disk: live.slot, storage: wanted.storage, delete: true };
    const task = { method: "POST", path: "move_disk", parameters } as const;
    steps.push({ path: `${key}.storage`, before: live.storage, after: wanted.storage, requires: "nothing", task });
  }
  if (live.size < wanted.size) {
    // Only the absolute form is safe to send twice.
    const after = formatDiskSize(wanted.size);
    const task = { method: "PUT", path: "resize", parameters: { disk: live.slot, size: after } } as const;
    // cloud-init grows the root partition at boot.
    const requires = key === "disk" ? "restart" : "nothing";
    steps.push({ path: `${key}.size`, before: formatDiskSize(live.size), after, requires, task });
  }
  return steps;
}

function dataSteps(wanted: DiskSettings | undefined, config: Properties): Step[] {
  const live = dataDiskOf(config);
  if (wanted && live) return reshape("dataDisk", wanted, live, freeSlot(config, wanted.bus));
  if (wanted) {
    // Each time that this is sent, another disk is allocated; the digest lets it happen only once.
    const drive = `${wanted.storage}:${wanted.size / gibibyte},serial=${dataSerial},discard=on`;
    const task = { method: "POST", path: "config", parameters: { [freeSlot(config, wanted.bus)]: drive } } as const;
    return [{ path: "dataDisk", after: formatDiskSize(wanted.size), requires: "restart", task }];
  }
  if (!live) return [];
  // `force` erases every disk that its call detaches, so it shares no call with a change of bus.
  const task = { method: "POST", path: "config", parameters: { delete: live.slot, force: true } } as const;
  return [{ path: "dataDisk", before: formatDiskSize(live.size), requires: "restart", task }];
}

/** Takes the cloud-init drive to the root disk's storage. A running VM would go on using the volume that is deleted. */
export function cloudInitSteps({ group, templateStorage }: WantedVm, config: Properties): Step[] {
  const drive = cloudInitDriveOf(config);
  const storage = group.settings.disk.storage ?? templateStorage;
  if (!drive || !storage || drive.storage === storage) return [];
  const task = { method: "POST", path: "move_disk", parameters: { disk: drive.slot, storage, delete: true } } as const;
  return [{ path: "cloudInit.storage", before: drive.storage, after: storage, requires: "restart", task }];
}

export function diskSteps({ group: { settings }, templateStorage }: WantedVm, config: Properties): Step[] {
  const root = rootDiskOf(config);
  const storage = settings.disk.storage ?? templateStorage ?? root?.storage;
  const disk = { ...settings.disk, storage };
  const dataDisk = settings.dataDisk && { ...settings.dataDisk, storage: settings.dataDisk.storage ?? storage };
  return [...(root ? reshape("disk", disk, root, `${disk.bus}0`) : []), ...dataSteps(dataDisk, config)];
}

/**
 * What no step can fix, in a VM or in its template. `overDefault` is the severity for a disk that is larger than the
 * default size: a VM can go on with it, but a clone cannot be made that small.
 */
export function checkDisks(
  { group }: WantedVm,
  config: Properties,
  owner: string,
  overDefault: Diagnostic["severity"],
): Diagnostic[] {
  const { settings, locate, cluster } = group;
  const root = rootDiskOf(config);
  if (!root) {
    const hint = "attach its system disk in Proxmox, and put that first in its boot order";
    return [error("proxmox-disk-layout", `${owner} has no disk to boot from`, { cluster, hint })];
  }
  const slot = `${settings.disk.bus}0`;
  const found: Diagnostic[] = [];
  if (root.slot !== slot && config[slot]) {
    const hint = `move that drive to another slot, or write bus: ${root.bus}`;
    const message = `the root disk cannot go to ${slot}, where ${owner} has another drive`;
    found.push(error("proxmox-disk-layout", message, { at: locate("disk", "bus"), hint }));
  }
  for (const [key, live] of [
    ["disk", root],
    ["dataDisk", dataDiskOf(config)],
  ] as const) {
    const wanted = settings[key];
    if (!live || !wanted || live.size < wanted.size + extent) continue;
    const has = formatDiskSize(live.size);
    const asked = formatDiskSize(wanted.size);
    const report = wanted.sizeIsDefault && overDefault === "warning" ? warning : error;
    found.push(
      report("proxmox-disk-shrinks", `${live.slot} of ${owner} has ${has}, and a disk cannot shrink to ${asked}`, {
        at: locate(key, "size"),
        hint: `write size: ${has} or more`,
      }),
    );
  }
  return found;
}

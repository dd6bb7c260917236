import { keelyardError } from "../../../diagnostics/failure.ts";
import { cloudInitDriveOf, imagesOf, rootDiskOf } from "../live/drives.ts";
import type { LiveVm } from "../live/vm.ts";
import type { WantedVm } from "../wanted.ts";
import type { Datacenter } from "./datacenter.ts";
import { templateFor } from "./template.ts";

/** How a new VM gets from its template to its host. */
export interface CloneRoute {
  template: LiveVm;
  /** Proxmox clones to another host only from shared storage to shared storage. Otherwise the clone is moved. */
  way: "here" | "target" | "migrate";
  /** Where the root disk ends up. */
  storage: string;
  /** Where the clone puts it. */
  cloneStorage: string;
  /** Names the storage whose lock the clone takes. */
  queue: string;
}

export async function routeFor(datacenter: Datacenter, wanted: WantedVm): Promise<CloneRoute> {
  const template = await templateFor(datacenter, wanted);
  const { config, host } = template;
  const source = rootDiskOf(config)?.storage ?? "";
  const storage = wanted.group.settings.disk.storage ?? source;
  const find = (name: string | undefined): ReturnType<Datacenter["storageOn"]> =>
    datacenter.storageOn(host, name ?? "");
  const involved = await Promise.all([storage, source, cloudInitDriveOf(config)?.storage].map(find));
  const images = await Promise.all(imagesOf(config).map((image) => find(image.storage)));
  const isShared = (storages: typeof involved): boolean => storages.every((found) => found?.shared);
  if (host !== wanted.host && !isShared(images)) {
    throw keelyardError(
      "proxmox-template-unfit",
      `the template ${config.name} has a CD image that only ${host} can reach`,
      {
        at: wanted.group.locate("template"),
        hint: `eject it, so that its clones can go to ${wanted.host}`,
      },
    );
  }
  const [chosen, fallback] = involved;
  const way = host === wanted.host ? "here" : isShared(involved) ? "target" : "migrate";
  const cloneStorage = way === "migrate" && !chosen ? source : storage;
  const target = way === "migrate" && !chosen ? await datacenter.storageOn(wanted.host, storage) : undefined;
  if (target && fallback && !fallback.shared && (target.type === "zfspool") !== (fallback.type === "zfspool")) {
    const message = `Proxmox cannot migrate a clone from ${source} on ${host} to ${storage}, since only one is ZFS`;
    const hint = `make a template named ${config.name} on ${wanted.host} too`;
    throw keelyardError("proxmox-template-unfit", message, { at: wanted.group.locate("template"), hint });
  }
  const queue = `${(chosen ?? fallback)?.shared ? "*" : host}/${cloneStorage}`;
  return { template, way, storage, cloneStorage, queue };
}

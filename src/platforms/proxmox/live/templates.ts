import type { Client } from "../api/client.ts";
import { isTemplateId } from "../groups.ts";
import { rootDiskOf } from "./drives.ts";
import { type ListedGuest, readVm } from "./vm.ts";

export interface Storage {
  storage: string;
  type: string;
  content: string;
  shared?: number;
  active?: number;
  avail?: number;
}

export function listStorages(client: Client, host: string): Promise<Storage[]> {
  return client.get(`/nodes/${host}/storage`, { enabled: true });
}

export function isNamed(guest: ListedGuest, nameOrId: string): boolean {
  return isTemplateId(nameOrId) ? guest.vmid === Number(nameOrId) : guest.name === nameOrId;
}

/** The templates of this name on the VM's own host, or else on the host of the one with the lowest id. */
export function templatesFor(guests: readonly ListedGuest[], nameOrId: string, host: string): ListedGuest[] {
  const templates = guests
    .filter((guest) => guest.type === "qemu" && guest.template && isNamed(guest, nameOrId))
    .toSorted((one, other) => one.vmid - other.vmid);
  const source = templates.some(({ node }) => node === host) ? host : templates[0]?.node;
  return templates.filter(({ node }) => node === source);
}

/** The storage of the template's disk. Undefined if the template has been deleted, or the host lacks that storage. */
export async function readTemplateStorage(
  client: Client,
  guests: readonly ListedGuest[],
  nameOrId: string,
  host: string,
): Promise<string | undefined> {
  const [listed] = templatesFor(guests, nameOrId, host);
  const template = listed && (await readVm(client, { vmid: listed.vmid, host: listed.node }));
  const name = template && rootDiskOf(template.config)?.storage;
  if (!name) return undefined;
  return (await listStorages(client, host)).find(({ storage, active }) => storage === name && active !== 0)?.storage;
}

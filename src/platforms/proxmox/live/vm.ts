import type { Client } from "../api/client.ts";
import { waitFor } from "../api/patience.ts";
import { type Properties, parseProperties } from "../api/property-string.ts";
import { says } from "../api/refusal.ts";
import { type ActiveTask, activeTasks } from "../api/tasks.ts";

/** An entry of /cluster/resources. Its name, status and template flag are up to ten seconds old, or missing. */
export interface Listed {
  type: string;
  vmid: number;
  node: string;
  name?: string;
  tags?: string;
  template?: number;
}

export interface VmPlace {
  vmid: number;
  host: string;
}

export interface LiveVm extends VmPlace {
  /** What it runs with, without pending changes. */
  config: Properties;
  running: boolean;
}

export function pathOf({ host, vmid }: VmPlace): string {
  return `/nodes/${host}/qemu/${vmid}`;
}

export function uuidOf({ config }: LiveVm): string {
  return parseProperties(config.smbios1, "uuid").uuid ?? "none";
}

export function listGuests(client: Client): Promise<Listed[]> {
  return client.get("/cluster/resources", { type: "vm" });
}

/** Whether any guest has this id, even one that the caller may not see. */
export function isIdTaken(client: Client, vmid: number): Promise<boolean> {
  return client.get("/cluster/nextid", { vmid }).then(
    () => false,
    (thrown: unknown) => says(thrown, /already exists/) || Promise.reject(thrown),
  );
}

/** Undefined if the VM is gone. The wrong host says the same as for a missing VM, so the list has the last word. */
export async function readVm(client: Client, { vmid, host }: VmPlace): Promise<LiveVm | undefined> {
  const path = pathOf({ vmid, host });
  try {
    const options = await client.get<Record<string, string | number>>(`${path}/config`, { current: true });
    const { status } = await client.get<{ status: string }>(`${path}/status/current`);
    const config = Object.fromEntries(Object.entries(options).map(([key, value]) => [key, String(value)]));
    return { vmid, host, config, running: status === "running" };
  } catch (thrown) {
    if (!says(thrown, /\.conf' does not exist|unable to find configuration file/)) throw thrown;
    const moved = (await listGuests(client)).find((guest) => guest.vmid === vmid && guest.node !== host);
    return moved?.type === "qemu" ? readVm(client, { vmid, host: moved.node }) : undefined;
  }
}

/** A console is a task too, and may stay open for days. */
const changingTask = /^(qm(config|start|stop|shutdown|reboot|destroy|igrate|move)|resize|ha(start|stop|migrate))$/;

function isBusy(tasks: readonly ActiveTask[], vm: LiveVm): boolean {
  return tasks.some(({ type, id }) =>
    type === "qmclone" ? vm.config.lock === "clone" : changingTask.test(type) && id === String(vm.vmid),
  );
}

/** Reads a VM once no task is changing it. Tasks outlive the run that began them. */
export async function readAtRest(client: Client, place: VmPlace, onWait?: () => void): Promise<LiveVm | undefined> {
  const look = async (): Promise<{ vm: LiveVm | undefined } | undefined> => {
    const before = await activeTasks(client, place.host);
    const vm = await readVm(client, place);
    if (vm && isBusy(before, vm)) return undefined;
    // A clone may have begun between the two looks.
    return vm?.config.lock && isBusy(await activeTasks(client, vm.host), vm) ? undefined : { vm };
  };
  const first = await look();
  if (first) return first.vm;
  onWait?.();
  return (await waitFor(look, { ms: Number.POSITIVE_INFINITY, signal: client.signal }))?.vm;
}

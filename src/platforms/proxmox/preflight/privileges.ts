import { type Diagnostic, error } from "../../../diagnostics/diagnostic.ts";
import { parseNic } from "../api/property-string.ts";
import { diskDemandsOf, type VmRequest } from "./capacity.ts";
import type { Datacenter } from "./datacenter.ts";

type Need = [path: string, privilege: string];

const onVms = [
  ...["Audit", "Allocate", "PowerMgmt"].map((name) => `VM.${name}`),
  ...["CPU", "Memory", "Disk", "CDROM", "Network", "HWType", "Options", "Cloudinit"].map((name) => `VM.Config.${name}`),
];

/** A VNet's privilege lies under its own zone. If the list of bridges shows the VNet, the account has it. */
async function bridgeNeeds(
  datacenter: Datacenter,
  host: string,
  bridge: string | undefined,
  vlan: unknown,
): Promise<Need[]> {
  const isVnet = (await datacenter.bridgesOf(host)).some(({ iface, type }) => iface === bridge && type === "vnet");
  return isVnet || !bridge ? [] : [[`/sdn/zones/localnetwork/${bridge}${vlan ? `/${vlan}` : ""}`, "SDN.Use"]];
}

async function needsOf(datacenter: Datacenter, request: VmRequest): Promise<Need[]> {
  const { wanted, host, route } = request;
  const { nic, addresses } = wanted.group.settings;
  // Version 9 has no VM.Monitor, and version 8 nothing else for the guest agent.
  const agent = Number.parseInt(await datacenter.version(), 10) < 9 ? "VM.Monitor" : "VM.GuestAgent.Audit";
  const storages = [...diskDemandsOf(request).map(({ storage }) => storage), ...(route ? [route.cloneStorage] : [])];
  const needs: Need[] = [
    ...[...onVms, ...(addresses.dhcp ? [agent] : [])].map((privilege): Need => ["/vms", privilege]),
    ...storages.map((storage): Need => [`/storage/${storage}`, "Datastore.AllocateSpace"]),
    [`/nodes/${host}`, "Sys.Audit"],
    ...(await bridgeNeeds(datacenter, host, nic.bridge, nic.vlan)),
  ];
  if (!route) return needs;
  const { template, way } = route;
  needs.push([`/vms/${template.vmid}`, "VM.Clone"]);
  if (way === "migrate") needs.push(["/vms", "VM.Migrate"]);
  for (const [, card] of Object.entries(template.config).filter(([key]) => /^net\d+$/.test(key))) {
    const { bridge, tag } = parseNic(card);
    needs.push(...(await bridgeNeeds(datacenter, template.host, bridge, tag)));
  }
  return needs;
}

export async function checkPrivileges(datacenter: Datacenter, requests: VmRequest[]): Promise<Diagnostic[]> {
  const missing = new Map<string, Set<string>>();
  for (const request of requests) {
    for (const [path, privilege] of await needsOf(datacenter, request)) {
      const granted = await datacenter.privilegesAt(path);
      // New VMs are below /vms, so there a privilege counts only if it propagates.
      const has = (name: string): boolean => (path === "/vms" ? granted[name] === 1 : name in granted);
      if (has(privilege) || (privilege === "VM.GuestAgent.Audit" && has("VM.GuestAgent.Unrestricted"))) continue;
      missing.set(path, (missing.get(path) ?? new Set()).add(privilege));
    }
  }
  return [...missing].map(([path, privileges]) =>
    error("proxmox-privilege-missing", `the account lacks ${[...privileges].join(", ")} on ${path}`, {
      at: ["proxmox"],
      hint: "grant a role with that on the path, to the token too if it has privilege separation",
    }),
  );
}

import type { Client } from "../api/client.ts";
import { hasReason } from "../api/errors.ts";
import { parseNic } from "../api/property-string.ts";
import { type LiveVm, pathOf } from "./vm.ts";

interface Card {
  "hardware-address"?: string;
  "ip-addresses"?: { "ip-address": string; "ip-address-type": string; prefix: number }[];
}

/** The address of the VM's own card, as its guest agent tells it. Undefined until the agent and DHCP have answered. */
export async function leaseOf(client: Client, vm: LiveVm): Promise<string | undefined> {
  const mac = parseNic(vm.config.net0).macaddr?.toLowerCase();
  try {
    const { result } = await client.get<{ result: Card[] }>(`${pathOf(vm)}/agent/network-get-interfaces`);
    const addresses = result.find((card) => card["hardware-address"]?.toLowerCase() === mac)?.["ip-addresses"] ?? [];
    // kube-vip puts the virtual IP on the same card, as a /32.
    const leased = addresses.filter((entry) => entry["ip-address-type"] === "ipv4" && entry.prefix < 32);
    return leased.map((entry) => entry["ip-address"]).find((address) => !address.startsWith("169.254."));
  } catch (thrown) {
    if (hasReason(thrown, /not running|No QEMU guest agent|got timeout/)) return undefined;
    throw thrown;
  }
}

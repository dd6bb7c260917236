import type { Scene } from "../../frame/emulator.ts";
import { digest } from "../api.ts";
import { toAddress, toNumber } from "../ipv4.ts";
import { type Subnet, takeAddress } from "./occupancy.ts";
import {
  type Collection,
  type ComputeResource,
  computeResources,
  inUse,
  invalidField,
  linksOf,
  type ParsedPath,
  parsePath,
  pathOf,
  readResource,
} from "./store.ts";

/** In 198.18.0.0/15, which is kept for tests, so that no client is ever sent to a real host. */
export function publicAddress(owner: string): string {
  return toAddress(toNumber("198.18.0.0") + (parseInt(digest(owner).slice(0, 8), 16) % 2 ** 17));
}

function internalAddress(scene: Scene, address: ComputeResource, where: ParsedPath): string {
  if (!where.region) return String(address.address || "10.255.0.0");
  const path = pathOf(String(address.subnetwork));
  if (!address.subnetwork || parsePath(path).region !== where.region) {
    throw invalidField("subnetwork", address.subnetwork, "An internal address needs a subnetwork of its region.");
  }
  if (readResource<Subnet>(scene, path).purpose?.endsWith("MANAGED_PROXY")) {
    throw invalidField("subnetwork", address.subnetwork, "No address can be reserved in a proxy-only subnetwork.");
  }
  address.purpose ||= "GCE_ENDPOINT";
  return takeAddress(scene, path, address.address as string | undefined);
}

/** A forwarding rule or a machine may name an address by its number. */
function holdersOf(scene: Scene, address: ComputeResource, where: ParsedPath): string[] {
  const byNumber = (other: ComputeResource): boolean =>
    (other.IPAddress === address.address ||
      JSON.stringify(other.networkInterfaces ?? "").includes(`"${address.address}"`)) &&
    (!address.subnetwork || linksOf(other).has(pathOf(String(address.subnetwork))));
  const all = computeResources(scene).list(`projects/${where.project}/`);
  return all.filter((other) => linksOf(other).has(where.path) || byNumber(other)).map(({ selfLink }) => selfLink);
}

export const addresses: Collection = {
  name: "addresses",
  kind: "compute#address",
  scopes: ["regions", "global"],
  fields:
    "address addressType ipCollection ipVersion ipv6EndpointType labels network networkTier prefixLength purpose subnetwork",
  defaults: { addressType: "EXTERNAL", networkTier: "PREMIUM" },
  prepare(scene, address, where, before): void {
    if (before) return;
    if (address.addressType !== "INTERNAL" && address.subnetwork) {
      throw invalidField("subnetwork", address.subnetwork, "An external address has no subnetwork.");
    }
    address.address =
      address.addressType === "INTERNAL"
        ? internalAddress(scene, address, where)
        : address.address || publicAddress(where.path);
  },
  release(scene, address, where): void {
    const [holder] = holdersOf(scene, address, where);
    if (holder) throw inUse(where.path, pathOf(holder));
  },
  present(scene, address, where): object {
    const users = holdersOf(scene, address, where);
    return { ...address, ...(users.length > 0 ? { status: "IN_USE", users } : { status: "RESERVED" }) };
  },
  usage: (address) => ({ [address.addressType === "INTERNAL" ? "INTERNAL_ADDRESSES" : "STATIC_ADDRESSES"]: 1 }),
};

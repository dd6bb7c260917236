import type { Scene } from "../../frame/emulator.ts";
import { regions } from "../catalogue.ts";
import { blockOf, toAddress } from "../ipv4.ts";
import { type Collection, type ComputeResource, computeResources } from "./collection.ts";
import { linkTo, pathOf } from "./links.ts";
import { insertResource, invalidField, removeResource } from "./store.ts";
import { subnetsOf } from "./subnet-ranges.ts";

export const networks: Collection = {
  name: "networks",
  kind: "compute#network",
  scopes: ["global"],
  fields: `autoCreateSubnetworks enableUlaInternalIpv6 internalIpv6Range mtu networkFirewallPolicyEnforcementOrder
    networkProfile routingConfig`,
  defaults: {
    routingConfig: { routingMode: "REGIONAL", bgpBestPathSelectionMode: "LEGACY" },
    networkFirewallPolicyEnforcementOrder: "AFTER_CLASSIC_FIREWALL",
  },
  prepare(scene, network, where, before): void {
    if (typeof network.autoCreateSubnetworks !== "boolean") {
      throw invalidField("autoCreateSubnetworks", "", "Creation of legacy mode networks is deprecated.");
    }
    const mtu = Number(network.mtu ?? 1460);
    if (mtu < 1300 || mtu > 8896) throw invalidField("mtu", mtu, "Must be from 1300 to 8896.");
    network.selfLinkWithId = linkTo(`${where.scope}/networks/${network.id}`);
    if (before || !network.autoCreateSubnetworks) return;
    computeResources(scene.world).set(where.path, network);
    addAutomaticSubnets(scene, network, where.project);
  },
  release(scene, network): void {
    if (!network.autoCreateSubnetworks) return;
    const automatic = subnetsOf(scene, network.selfLink).filter(({ name }) => name === network.name);
    for (const { selfLink } of automatic) removeResource(scene, pathOf(selfLink));
  },
  present(scene, network): object {
    const links = subnetsOf(scene, network.selfLink).map(({ selfLink }) => selfLink);
    return { ...network, subnetworks: links.length > 0 ? links : undefined };
  },
};

function addAutomaticSubnets(scene: Scene, { name, selfLink }: ComputeResource, project: string): void {
  for (const [index, region] of regions.entries()) {
    const ipCidrRange = `${toAddress(blockOf("10.128.0.0/9").first + index * 2 ** 17)}/20`;
    insertResource(scene, `projects/${project}/regions/${region}`, "subnetworks", {
      name,
      network: selfLink,
      ipCidrRange,
    });
  }
}

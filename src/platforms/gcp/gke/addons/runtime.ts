import type { Addon } from "../../../../addons/addon.ts";
import type { AddonSource } from "../../../../addons/source.ts";
import { addonsUnit } from "../../../../addons/unit.ts";
import type { Unit } from "../../../../engine/unit.ts";
import { clustersOf } from "../../../../spec/fleet.ts";
import { settingsOf } from "../../api/credentials.ts";
import { unlessProjectAbsent } from "../../api/projects.ts";
import { ownerId } from "../../dns/ownership.ts";
import { zonesOf } from "../../dns/zones.ts";
import { regionOf } from "../../names.ts";
import { gkeAddonsId, rootChanges } from "../../retiring.ts";
import type { GcpRun } from "../../run.ts";
import { gcpUnitId } from "../../unit.ts";
import { type GkeSpec, gkeCluster } from "../schema.ts";
import { ingressAddress } from "./address.ts";
import { gkeAddonsOf } from "./list.ts";

async function ingressIp(run: GcpRun, cluster: string, { addons, location }: GkeSpec): Promise<string | undefined> {
  if (!addons.ingress) return undefined;
  const [client, { project, region }] = [run.client, settingsOf(run)];
  const { name, global } = ingressAddress(cluster, addons.ingress);
  const scope = global ? "global" : `regions/${regionOf(location ?? region)}`;
  const read = client.find<{ address?: string }>("compute", `projects/${project}/${scope}/addresses/${name}`);
  return (await unlessProjectAbsent(client, project, read))?.address;
}

/** What `status` shows of a cluster's add-ons. */
export async function addonOutputs(run: GcpRun, cluster: string, spec: GkeSpec): Promise<Record<string, string>> {
  const { ingress, externalDns } = spec.addons;
  const address = await ingressIp(run, cluster, spec);
  const outputs: Record<string, string> = address ? { ingressAddress: address } : {};
  if (address && ingress?.type === "gke") {
    const { name, global } = ingressAddress(cluster, ingress);
    const [kind, scope] = global ? ["gce", "global"] : ["gce-internal", "regional"];
    outputs.ingressAnnotations = `kubernetes.io/ingress.class=${kind} kubernetes.io/ingress.${scope}-static-ip-name=${name}`;
  }
  return externalDns ? { ...outputs, dnsOwnerId: ownerId(run.mark, cluster) } : outputs;
}

export function gkeAddonsUnit(run: GcpRun, access: AddonSource["access"]): Unit {
  const declared = new Map(clustersOf(run.fleet, gkeCluster).map(({ name, spec }) => [name, spec]));
  const applied = run.applied ? clustersOf(run.applied, gkeCluster).map(({ name }) => name) : [];
  return addonsUnit(run, {
    id: gkeAddonsId,
    clusters: [...new Set([...declared.keys(), ...applied])],
    needs: () => [gcpUnitId],
    access,
    async addons(cluster: string): Promise<Addon[]> {
      const spec = declared.get(cluster);
      if (!spec) return [];
      const context = { cluster, project: settingsOf(run).project, mark: run.mark, zones: zonesOf(run.fleet) };
      const byAddress = spec.addons.ingress?.type === "traefik";
      return gkeAddonsOf(spec.addons, {
        ...context,
        ingressIp: byAddress ? await ingressIp(run, cluster, spec) : undefined,
      });
    },
    willBeBuilt: async (name) =>
      (await rootChanges(run)).some(
        ({ type, cluster, action }) => type === "google_container_cluster" && cluster === name && action !== "update",
      ),
  });
}

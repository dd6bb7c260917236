import { settingsOf } from "../../api/credentials.ts";
import { unlessProjectAbsent } from "../../api/projects.ts";
import { ownerId } from "../../dns/ownership.ts";
import { regionOf } from "../../names.ts";
import type { GcpRun } from "../../run.ts";
import type { GkeSpec } from "../schema.ts";
import { ingressAddress } from "./address.ts";

export async function ingressIp(
  run: GcpRun,
  cluster: string,
  { addons, location }: GkeSpec,
): Promise<string | undefined> {
  if (!addons.ingress) return undefined;
  const { client } = run;
  const { project, region } = settingsOf(run);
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

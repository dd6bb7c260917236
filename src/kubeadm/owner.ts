import { z } from "zod";
import { parseJson } from "../base/json.ts";
import type { Run } from "../engine/run.ts";
import type { DesiredCluster } from "./machine.ts";

/** Whose a machine or a backup is. The ranges are here because a backup fits only a cluster that has the same. */
export const ownerSchema = z.object({
  version: z.literal(1),
  fleet: z.string(),
  environment: z.string(),
  id: z.string(),
  cluster: z.string(),
  pods: z.string(),
  services: z.string(),
});

export type Owner = z.output<typeof ownerSchema>;

export function ownerOf({ mark }: Run, { name, settings }: DesiredCluster): Owner {
  return { version: 1, ...mark, cluster: name, ...settings.ranges };
}

export function readOwner(text: string | undefined): Owner | undefined {
  return ownerSchema.safeParse(parseJson(text ?? "")).data;
}

export function describeOwner({ fleet, environment, cluster }: Owner): string {
  return `${cluster} of the fleet ${fleet}${environment === "default" ? "" : ` (${environment})`}`;
}

import type { z } from "zod";
import type { Path } from "../../diagnostics/diagnostic.ts";
import type { kubeadmKeys } from "../schema.ts";
import type { NfsSettings, Settings } from "../settings.ts";

/** What the clusters of every kubeadm platform have in common, once parsed. */
export interface KubeadmSpec extends Settings {
  addons: z.output<typeof kubeadmKeys.addons>;
  controlPlane: { endpoint?: string; virtualIp?: string };
  nfs?: NfsSettings;
}

/** Something written in the file. `at` is relative to the cluster, such as `["controlPlane", "count"]`. */
export interface Written<Value> {
  value: Value;
  at: Path;
}

/** What the offline checks need to know of a cluster's machines. */
export interface Outline {
  name: string;
  spec: KubeadmSpec;
  controlPlanes: Written<number>;
  workers: number;
  /** The machines' addresses, as far as the file says: each an address, FIRST-LAST or a CIDR. */
  addresses: Written<string>[];
  /** The CIDR of the machines' segment, where the file says. */
  segment?: Written<string>;
}

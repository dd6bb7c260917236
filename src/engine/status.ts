import type { Diagnostic } from "../diagnostics/diagnostic.ts";

export interface ClusterStatus {
  name: string;
  platform: string;
  state: "absent" | "partial" | "ready" | "failed";
  version?: string;
  /** Why it is not ready. */
  detail?: string;
  outputs: Record<string, string>;
}

/** Outputs of something that clusters share, such as a project or a DNS zone. */
export interface SharedStatus {
  kind: string;
  name: string;
  outputs: Record<string, string>;
}

export interface PlatformStatus {
  clusters: ClusterStatus[];
  shared?: SharedStatus[];
  diagnostics?: Diagnostic[];
}

/** How to reach a cluster's Kubernetes API. */
export interface ClusterAccess {
  /** The name of its context, cluster and user in a kubeconfig. */
  context: string;
  server: string;
  /** Base64 of the PEM. Left out where the system's roots apply. */
  caData?: string;
  proxyUrl?: string;
  /** The `user` entry of the kubeconfig that people get. */
  user: Record<string, unknown>;
  /** What Keelyard itself signs in with. Certificates are base64 of the PEM. */
  credentials(): Promise<{ token: string } | { certData: string; keyData: string }>;
  /** What to advise when the server can't be reached from here. */
  unreachableHint?: string;
}

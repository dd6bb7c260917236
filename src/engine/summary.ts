export interface PoolSummary {
  name: string;
  /** Left out where the platform has no named types. */
  machineType?: string;
  spot: boolean;
  /** In all zones together. */
  minNodes: number;
  maxNodes: number;
}

/** A cluster of the file, in terms that are the same on every platform. */
export interface ClusterSummary {
  name: string;
  platform: string;
  /** A region or a zone. Left out on the user's own machines. */
  location?: string;
  /** Left out where the platform chooses it. */
  version?: string;
  labels: Record<string, string>;
  protect: boolean;
  /** Keelyard gives its nodes no public address. */
  private: boolean;
  nodePools: PoolSummary[];
}

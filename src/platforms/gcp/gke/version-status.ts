import { compareVersions, minorNumberOf, upgradesFrom } from "../../../base/versions.ts";
import { type Diagnostic, warning } from "../../../diagnostics/diagnostic.ts";
import { messageOf } from "../../../diagnostics/failure.ts";
import type { ClusterStatus } from "../../../engine/status.ts";
import { settingsOf } from "../api/credentials.ts";
import { regionOf } from "../names.ts";
import type { GcpRun } from "../run.ts";
import type { LiveCluster } from "./api.ts";
import { support } from "./checks/version.ts";

interface ServerConfig {
  validMasterVersions?: string[];
  channels?: { channel: string; validVersions?: string[] }[];
}

type Versions = Pick<ClusterStatus, "nodeVersions" | "upgrades" | "supportEnds">;

function offeredTo({ releaseChannel }: LiveCluster, config: ServerConfig): string[] {
  const own = config.channels?.find(({ channel }) => channel === releaseChannel?.channel);
  return (own ? own.validVersions : config.validMasterVersions) ?? [];
}

/** Nodes may be two minors behind the control plane, and support ends for them first. */
function supportEndOf({ releaseChannel }: LiveCluster, versions: readonly string[]): string | undefined {
  const [oldest = ""] = versions.toSorted(compareVersions);
  const [standard, extended] = support[minorNumberOf(oldest)] ?? [];
  return releaseChannel?.channel === "EXTENDED" ? extended : standard;
}

/** Gives the function that tells a cluster's versions. It asks once per region, and adds to `problems` if it can't. */
export function versionReader(run: GcpRun, problems: Diagnostic[]): (live: LiveCluster) => Promise<Versions> {
  const configs = new Map<string, Promise<ServerConfig | undefined>>();

  async function ask(region: string): Promise<ServerConfig | undefined> {
    // The health gate of an apply asks again and again, and has no use for the offer.
    if (run.holdsLock) return undefined;
    try {
      return await run.client.find("container", `projects/${settingsOf(run).project}/locations/${region}/serverConfig`);
    } catch (thrown) {
      run.signal.throwIfAborted();
      const details = { notes: [messageOf(thrown)], hint: "the rest of the status holds; ask again later" };
      problems.push(warning("version-unchecked", `GKE did not say which versions it offers in ${region}`, details));
      return undefined;
    }
  }

  return async (live) => {
    const { currentMasterVersion: master, nodePools = [] } = live;
    const nodeVersions = [...new Set(nodePools.flatMap(({ version }) => version ?? []))].sort(compareVersions);
    if (!master) return { nodeVersions };
    const region = regionOf(live.location);
    if (!configs.has(region)) configs.set(region, ask(region));
    const config = await configs.get(region);
    return {
      nodeVersions,
      upgrades: config && upgradesFrom(master, offeredTo(live, config)),
      supportEnds: supportEndOf(live, [master, ...nodeVersions]),
    };
  };
}

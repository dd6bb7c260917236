import { minorOfVersion } from "../../../../base/versions.ts";
import {
  type ClusterVersion,
  type Health,
  operatorProblems,
  type Problem,
  pendingRelease,
  poolProblems,
  problemIf,
  type Release,
  runningRelease,
  updatingPools,
} from "../cluster/health.ts";
import { compareReleases, isAtLeast, newestFor, standsFor } from "../releases.ts";

/** What has to happen next for a cluster to reach a version. */
export type UpgradeStep =
  | { kind: "done"; target: string }
  /** It is under way. `progress` says how far it is, and `problems` and `refusal` what holds it up. */
  | { kind: "follow"; target: string; progress: string[]; problems: Problem[]; refusal?: Problem }
  | { kind: "request"; target: string; release: Release }
  | { kind: "change-channel"; channel: string }
  /** It may not start. */
  | { kind: "blocked"; target?: string; problems: Problem[] }
  /** The cluster recommends no such release. */
  | { kind: "not-offered"; notes: string[] };

/** What `oc adm upgrade` refuses unless it is overridden, and any operator that is in trouble. */
function obstaclesOf(health: Health, wanted: string): Problem[] {
  const { version } = health;
  const pending = pendingRelease(health);
  const changesMinor = minorOfVersion(runningRelease(health) ?? "") !== minorOfVersion(wanted);
  const other = `it has been asked to go to ${pending}; let that finish, or withdraw it with \`oc adm upgrade --clear\``;
  return [
    ...(pending ? [{ text: other, since: 0 }] : problemIf(version, "Progressing=True", "it is still changing")),
    ...failuresOf(health),
    // This condition holds back only a new minor.
    ...(changesMinor ? problemIf(version, "Upgradeable=False", "it is not ready for a new minor") : []),
    ...operatorProblems(health),
    ...poolProblems(health),
  ];
}

/** The refusal of an earlier request stays in the status until the new one has been looked at. */
function refusalOfRelease({ version }: Health, target: string): Problem | undefined {
  const refusals = problemIf(version, "ReleaseAccepted=False", "it does not accept the release");
  return refusals.find(({ text }) => text.includes(`"${target}"`));
}

function failuresOf({ version }: Health): Problem[] {
  return [
    ...problemIf(version, "Invalid=True", "its ClusterVersion is invalid"),
    ...problemIf(version, "Failing=True", "it is failing"),
  ];
}

/** A channel such as stable-4.19 offers nothing of a later minor. OKD's channels, such as stable-scos-4, have no minor. */
function channelFor({ spec, status }: ClusterVersion, wanted: string): string | undefined {
  const [, kind, minor] = /^(stable|fast|candidate|eus)-(\d+\.\d+)$/.exec(spec.channel ?? "") ?? [];
  if (!kind || !minor || isAtLeast(minor, minorOfVersion(wanted))) return undefined;
  // Only even minors have an eus channel.
  const channel = `${kind === "eus" ? "stable" : kind}-${minorOfVersion(wanted)}`;
  const known = status?.desired?.channels ?? [];
  return known.length === 0 || known.includes(channel) ? channel : undefined;
}

function whyNotOffered(version: ClusterVersion, wanted: string): string[] {
  const { availableUpdates, conditionalUpdates = [] } = version.status ?? {};
  const newest = (availableUpdates ?? []).map((release) => release.version).sort((a, b) => compareReleases(b, a));
  const risks = conditionalUpdates
    .filter(({ release }) => standsFor(wanted, release.version))
    .flatMap(({ release, conditions }) =>
      problemIf({ status: { conditions } }, "Recommended=False", `${release.version} has a known risk`),
    );
  const problems = [
    ...problemIf(version, "RetrievedUpdates=False", "it can't fetch its updates"),
    ...risks.slice(0, 3),
  ];
  const offered = newest.length > 0 ? newest.slice(0, 5).join(", ") : "no upgrade";
  return [
    `its channel, ${version.spec.channel || "which is not set"}, recommends ${offered}`,
    ...problems.map(({ text }) => text),
  ];
}

/** It goes only by what the cluster says, so a run can pick up an upgrade at any point. */
export function nextStep(health: Health, wanted: string): UpgradeStep {
  const { version } = health;
  if (!version) return { kind: "blocked", problems: [{ text: "it has no ClusterVersion", since: 0 }] };

  const running = runningRelease(health);
  if (running && isAtLeast(running, wanted)) {
    // ClusterVersion reports completion without waiting for the workers.
    const progress = updatingPools(health);
    if (progress.length === 0) return { kind: "done", target: running };
    return { kind: "follow", target: running, progress, problems: poolProblems(health) };
  }

  const pending = pendingRelease(health);
  if (pending && isAtLeast(pending, wanted)) {
    const [said] = problemIf(version, "Progressing=True", "upgrading");
    const progress = [said?.text ?? `waiting for the cluster to accept ${pending}`];
    return {
      kind: "follow",
      target: pending,
      progress,
      problems: failuresOf(health),
      refusal: refusalOfRelease(health, pending),
    };
  }

  const release = newestFor(wanted, version.status?.availableUpdates ?? []);
  const problems = obstaclesOf(health, wanted);
  if (problems.length > 0) return { kind: "blocked", target: release?.version, problems };
  if (release) return { kind: "request", target: release.version, release };
  const channel = channelFor(version, wanted);
  return channel ? { kind: "change-channel", channel } : { kind: "not-offered", notes: whyNotOffered(version, wanted) };
}

import { keelyardError } from "../diagnostics/failure.ts";
import { findLeader, waitFor } from "./api.ts";
import type { Cluster } from "./cluster.ts";
import { etcdFunctions } from "./config/host-files.ts";
import type { Host } from "./host.ts";
import { retryFor, sh } from "./ssh/script.ts";

export interface Member {
  /** Hexadecimal, since JSON numbers can't hold it. */
  id: string;
  /** Empty until it has started. */
  name: string;
  address: string;
  /** A learner has no vote. */
  votes: boolean;
  healthy: boolean;
}

export type Loss = "restart" | "removal";

/** Reads `etcdctl member list`, followed by the JSON of `endpoint health`. */
export function parseMembers(output: string): Member[] {
  const lines = output.split("\n");
  const health = JSON.parse(lines.find((line) => line.startsWith("[")) ?? "[]") as {
    endpoint: string;
    health: boolean;
  }[];
  return lines
    .filter((line) => /^[0-9a-f]+, /.test(line))
    .map((line) => {
      const [id = "", , name = "", peer = "", client, learner] = line.trim().split(", ");
      const healthy = health.some((one) => one.health && one.endpoint === client);
      return { id, name, address: new URL(peer).hostname, votes: learner !== "true", healthy };
    });
}

/** Whether etcd keeps a majority while this member restarts, or once it is removed. A lone one has to restart. */
export function keepsQuorum(members: readonly Member[], member: Member, loss: Loss): boolean {
  const voters = members.filter(({ votes }) => votes);
  const healthy = voters.filter((one) => one.healthy);
  if (healthy.length * 2 <= voters.length) return false;
  if (!member.votes || (loss === "restart" && voters.length === 1)) return true;
  const others = healthy.filter((one) => one !== member).length;
  return others * 2 > voters.length - (loss === "removal" ? 1 : 0);
}

async function readMembers(leader: Host): Promise<Member[]> {
  const script = sh`${etcdFunctions}
    ${retryFor(60_000, sh`etcdctl member list`)}
    etcdctl endpoint health --cluster -w json || true`;
  return parseMembers(String(await leader.ask("listing etcd's members", script)));
}

/** Throws unless etcd can spare this host's member, and gives the member if there is one. */
export async function guardQuorum(cluster: Cluster, host: Host, loss: Loss): Promise<Member | undefined> {
  const leader = await findLeader(cluster, loss === "removal" ? host : undefined);
  const { nodeName, nodeAddress } = host.recorded ?? host;
  let member: Member | undefined;
  const check = async (): Promise<string[]> => {
    const members = await readMembers(leader);
    // One that never started has no name.
    member = members.find(({ name, address }) => (name ? name === nodeName : address === nodeAddress));
    if (!member || keepsQuorum(members, member, loss)) return [];
    return members.map(({ name, address, healthy }) => `${name || address}: ${healthy ? "healthy" : "not healthy"}`);
  };
  // A member that has just restarted needs a moment.
  const notes = await waitFor(cluster, check, cluster.settings.timeouts.connect);
  if (notes.length === 0) return member;
  throw keelyardError(
    "quorum-at-risk",
    `the ${loss} of ${host.name} would leave the etcd of ${cluster.name} without a majority`,
    {
      notes,
      hint: "it was not touched; first start or replace the control planes that are down, so that three are healthy",
    },
  );
}

/** etcd refuses a change of members for some seconds after the last one. */
export async function removeMember(leader: Host, { id }: Member): Promise<void> {
  const gone = sh`{ members=$(etcdctl member list) && ! grep -q ${`^${id},`} <<<"$members"; }`;
  const script = sh`${etcdFunctions}
    ${retryFor(120_000, sh`etcdctl member remove ${id} || ${gone}`)}`;
  await leader.ask("removing an etcd member", script);
}

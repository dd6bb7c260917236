import { lookup } from "node:dns/promises";
import { once } from "node:events";
import { connect } from "node:net";
import { type Polling, pollUntilNone } from "../../../../base/poll.ts";
import { error } from "../../../../diagnostics/diagnostic.ts";
import { errnoOf, KeelyardError, messageOf } from "../../../../diagnostics/failure.ts";
import { type Blueprint, domainOf } from "../blueprint.ts";

export async function checkProxy(cluster: string, proxy: string | undefined): Promise<void> {
  if (proxy === undefined) return;
  const { hostname, port, protocol } = new URL(proxy);
  const socket = connect({
    host: hostname.replace(/^\[|\]$/g, ""),
    port: Number(port || (protocol === "https:" ? 443 : 80)),
  });
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(15_000) });
  } catch (thrown) {
    const cause = errnoOf(thrown) === "ABORT_ERR" ? "no answer" : errnoOf(thrown);
    throw new KeelyardError(
      error("openshift-no-route", `can't reach the proxy ${proxy} from here (${cause})`, {
        at: ["clusters", cluster, "apiProxy"],
        hint: "start the proxy or the tunnel to it, or correct its address",
      }),
    );
  } finally {
    socket.destroy();
  }
}

type Resolve = (host: string) => Promise<string[]>;

const systemResolver: Resolve = async (host) => (await lookup(host, { all: true })).map(({ address }) => address);

/** Waits until this machine resolves the API's name to one of its addresses: the installer can't go on without that. */
export async function checkApiName(
  blueprint: Blueprint,
  addresses: readonly string[],
  polling: Polling,
  resolve: Resolve = systemResolver,
): Promise<void> {
  const host = `api.${domainOf(blueprint)}`;
  const notes = await pollUntilNone(async () => {
    try {
      const found = await resolve(host);
      return found.some((address) => addresses.includes(address)) ? [] : [`it resolves to ${found.join(", ")}`];
    } catch (thrown) {
      return [`it does not resolve: ${messageOf(thrown)}`];
    }
  }, polling);
  if (notes.length === 0) return;
  const external = blueprint.publish === "External";
  throw new KeelyardError(
    error(
      "openshift-no-route",
      `${host} does not lead to ${addresses.join(" or ")} from here, so no machine was made`,
      {
        at: ["clusters", blueprint.name, external ? "dnsZone" : "publish"],
        notes,
        hint: external
          ? `delegate ${blueprint.baseDomain} to the name servers that \`keelyard status\` shows, then apply again`
          : "run Keelyard inside the VPC, forward its DNS to here, or set `apiProxy`; then apply again",
      },
    ),
  );
}

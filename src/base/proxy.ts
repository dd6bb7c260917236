import { BlockList, isIP } from "node:net";

export type Env = Readonly<Record<string, string | undefined>>;

const loopback = ["localhost", "127.0.0.0/8", "::1"];

function isInRange(host: string, address: string, prefix: number): boolean {
  if (isIP(host) === 0 || isIP(host) !== isIP(address)) return false;
  const [family, bits] = isIP(host) === 6 ? (["ipv6", 128] as const) : (["ipv4", 32] as const);
  if (prefix > bits) return false;
  const range = new BlockList();
  range.addSubnet(address, prefix, family);
  return range.check(host, family);
}

/** An entry of NO_PROXY is `*`, a CIDR range, or an address or a domain with an optional port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === "*" || entry === host) return true;
  const [, address, prefix] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (address !== undefined) return isInRange(host, address, Number(prefix));
  const [, name, onlyPort = port] = /^(?:\*?\.|\[)?(.+?)\]?(?::(\d+))?$/.exec(entry) ?? [];
  return onlyPort === port && (host === name || (isIP(host) === 0 && host.endsWith(`.${name}`)));
}

/**
 * The environment's proxy for a URL, if it has one. The rules are those of Go (golang.org/x/net/http/httpproxy), so that
 * Keelyard takes the same route as the OpenTofu and Helm that it runs.
 */
export function proxyFor(url: URL, env: Env): string | undefined {
  const secure = url.protocol === "https:";
  const proxy = secure ? env.HTTPS_PROXY || env.https_proxy : env.HTTP_PROXY || env.http_proxy;
  if (!proxy) return undefined;
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const port = url.port || (secure ? "443" : "80");
  const exceptions = (env.NO_PROXY || env.no_proxy)?.toLowerCase().match(/[^,\s]+/g) ?? [];
  if ([...loopback, ...exceptions].some((entry) => covers(entry, host, port))) return undefined;
  return proxy.includes("://") ? proxy : `http://${proxy}`;
}

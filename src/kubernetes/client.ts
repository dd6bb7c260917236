import { setTimeout as sleep } from "node:timers/promises";
import type { Dispatcher } from "undici";
import { parseJson } from "../base/json.ts";
import { error } from "../diagnostics/diagnostic.ts";
import { errnoOf, KeelyardError, messageOf } from "../diagnostics/failure.ts";
import type { Run } from "../engine/run.ts";
import type { ClusterAccess } from "./access.ts";

/** The API server's refusal, or with status 0 the lack of any answer. */
export class KubeError extends KeelyardError {
  readonly status: number;

  constructor(access: ClusterAccess, status: number, call: string, reason: string) {
    super(
      status === 0
        ? error("cluster-unreachable", `can't reach the control plane at ${access.server} from here`, {
            notes: [reason],
            hint: access.unreachableHint ?? "check that the cluster is up, and that this machine has a route to it",
          })
        : error("cluster-refused", `the cluster answered ${status}: ${reason}`, {
            notes: [call],
            hint: status === 401 || status === 403 ? "Keelyard needs to be an administrator of the cluster" : undefined,
          }),
    );
    this.status = status;
  }
}

export interface CallOptions {
  /** @default "application/merge-patch+json" for PATCH, else "application/json" */
  contentType?: string;
  /** How often to try when there is no answer, or a 502, 503 or 504. A 429 is the caller's to handle. @default 3 */
  attempts?: number;
}

export interface KubeClient {
  /** `path` starts with a slash. Throws `KubeError` for all but a success. A reply that is not JSON comes as text. */
  call<Reply>(method: string, path: string, body?: unknown, options?: CallOptions): Promise<Reply>;
  /** A GET that gives undefined for a 404. */
  find<Reply>(path: string): Promise<Reply | undefined>;
  /** The items of every page. */
  list<Item>(path: string): Promise<Item[]>;
  /** Idle connections keep no process alive, so this only frees them early. */
  close(): Promise<void>;
}

type Caller = Pick<Run, "signal"> & Partial<Pick<Run, "env">>;
type Credentials = Awaited<ReturnType<ClusterAccess["credentials"]>>;

const connectTimeoutMs = 5000;

function pem(data: string | undefined): Buffer | undefined {
  return data === undefined ? undefined : Buffer.from(data, "base64");
}

async function connect(access: ClusterAccess, credentials: Credentials, env: Run["env"]): Promise<Dispatcher> {
  const { EnvHttpProxyAgent, ProxyAgent } = await import("undici");
  const own = "token" in credentials ? {} : { cert: pem(credentials.certData), key: pem(credentials.keyData) };
  const tls = { ca: pem(access.caData), timeout: connectTimeoutMs, ...own };
  const options = { connect: tls, requestTls: tls, proxyTls: { timeout: connectTimeoutMs }, connections: 8 };
  if (access.proxyUrl) return new ProxyAgent({ ...options, uri: access.proxyUrl });
  return new EnvHttpProxyAgent({ ...options, httpProxy: "", httpsProxy: "", noProxy: "", ...proxyOf(access, env) });
}

/** The environment's proxy, which Go programs such as helm never use for loopback. */
function proxyOf(access: ClusterAccess, env: Run["env"]): { httpsProxy?: string; noProxy?: string } {
  if (/^(localhost|127\.[\d.]+|\[::1\])$/.test(new URL(access.server).hostname)) return {};
  return { httpsProxy: env.HTTPS_PROXY ?? env.https_proxy ?? "", noProxy: env.NO_PROXY ?? env.no_proxy ?? "" };
}

/** Calls a cluster's API, without any kubeconfig. Pass the run as `caller`. */
export function kubeClient(access: ClusterAccess, { signal, env = {} }: Caller): KubeClient {
  let dispatcher: Promise<Dispatcher> | undefined;

  async function send(method: string, path: string, body: unknown, type: string): Promise<[number, unknown]> {
    const credentials = await access.credentials();
    dispatcher ??= connect(access, credentials, env);
    const { request } = await import("undici");
    try {
      const reply = await request(access.server.replace(/\/$/, "") + path, {
        method,
        dispatcher: await dispatcher,
        signal,
        // The API server gives up on a request after a minute.
        headersTimeout: 70_000,
        bodyTimeout: 70_000,
        headers: {
          accept: "application/json, */*",
          "content-type": type,
          "user-agent": "keelyard",
          ...("token" in credentials && { authorization: `Bearer ${credentials.token}` }),
        },
        body: body === undefined ? undefined : JSON.stringify(body),
      });
      const text = await reply.body.text();
      return [reply.statusCode, parseJson(text) ?? text];
    } catch (thrown) {
      signal.throwIfAborted();
      return [0, messageOf(thrown) || errnoOf(thrown)];
    }
  }

  async function call<Reply>(method: string, path: string, body?: unknown, options: CallOptions = {}): Promise<Reply> {
    const type = options.contentType ?? (method === "PATCH" ? "application/merge-patch+json" : "application/json");
    for (let attempt = 1; ; attempt++) {
      const [status, reply] = await send(method, path, body, type);
      if (status >= 200 && status < 300) return reply as Reply;
      if (attempt >= (options.attempts ?? 3) || ![0, 502, 503, 504].includes(status)) {
        const reason =
          typeof reply === "string" ? reply.trim().slice(0, 300) : (reply as { message?: string })?.message;
        throw new KubeError(access, status, `${method} ${path}`, reason ?? "no reason was given");
      }
      await sleep(250 * 2 ** attempt, undefined, { signal });
    }
  }

  async function find<Reply>(path: string): Promise<Reply | undefined> {
    try {
      return await call<Reply>("GET", path);
    } catch (thrown) {
      if (thrown instanceof KubeError && thrown.status === 404) return undefined;
      throw thrown;
    }
  }

  async function list<Item>(path: string): Promise<Item[]> {
    const items: Item[] = [];
    let next = "";
    do {
      const query = `${path.includes("?") ? "&" : "?"}limit=500${next && `&continue=${encodeURIComponent(next)}`}`;
      const page = await call<{ items?: Item[]; metadata?: { continue?: string } }>("GET", path + query);
      items.push(...(page.items ?? []));
      next = page.metadata?.continue ?? "";
    } while (next);
    return items;
  }

  async function close(): Promise<void> {
    const open = dispatcher;
    dispatcher = undefined;
    await (await open)?.close();
  }

  return { call, find, list, close };
}

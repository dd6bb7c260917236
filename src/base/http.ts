import type { Dispatcher } from "undici";
import { type Env, proxyFor } from "./proxy.ts";

interface HttpOptions {
  /** For the proxy variables. */
  env: Env;
  signal?: AbortSignal;
  /** The longest silence while waiting for a reply, or in the middle of one. */
  timeoutMs: number;
  /** @default 10 s */
  connectTimeoutMs?: number;
  /** A proxy for every request, in place of the environment's. */
  proxyUrl?: string;
  /** In PEM: the authority to trust in place of the system's, and a client certificate. */
  tls?: { ca?: Buffer; cert?: Buffer; key?: Buffer };
  /** The most connections to one server. @default no limit */
  connections?: number;
}

interface HttpRequest {
  /** @default "GET" */
  method?: string;
  url: string | URL;
  headers?: Record<string, string | undefined>;
  body?: string | Buffer | undefined;
  /** Statuses besides 2xx that are a result, and no failure. */
  accept?: readonly number[];
  /** For downloads. `headers` are not sent on to another server. @default false */
  followRedirects?: boolean;
}

export interface HttpReply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  content: Buffer;
}

export interface HttpClient {
  /** Sends a request once. Throws an `HttpError`, or the signal's reason. To repeat it, use `retry` with `isTransient`. */
  send(request: HttpRequest): Promise<HttpReply>;
  /** Idle connections keep no process alive, so this only frees them early. */
  close(): Promise<void>;
}

export class HttpError extends Error {
  /** 0 if there was no reply. */
  readonly status: number;
  /** The reply's body, or why there was no reply. */
  readonly text: string;

  constructor(status: number, text: string) {
    super(status === 0 ? text : `HTTP ${status}`);
    this.status = status;
    this.text = text;
  }
}

/** No reply at all more often means a wrong address than an outage, so it gets fewer attempts. */
const attemptsWithoutReply = 4;
const mostRedirects = 10;

/** Whether the same request may succeed a little later. */
export function isTransient(thrown: unknown, attempt: number): boolean {
  if (!(thrown instanceof HttpError)) return false;
  const { status } = thrown;
  if (status === 0) return attempt < attemptsWithoutReply;
  return status === 408 || status === 429 || (status >= 500 && status !== 501);
}

function whyNoReply(thrown: unknown): string {
  // When every address of a host refuses, Node.js throws one error without a message, which holds the others.
  if (thrown instanceof AggregateError) return whyNoReply(thrown.errors[0]);
  return thrown instanceof Error ? thrown.message : String(thrown);
}

export function httpClient(options: HttpOptions): HttpClient {
  const { env, signal, timeoutMs, connectTimeoutMs = 10_000, connections } = options;
  /** By proxy. The key is undefined for direct connections. */
  const dispatchers = new Map<string | undefined, Dispatcher>();

  async function dispatcherFor(url: URL): Promise<Dispatcher> {
    // Loading undici takes longer than an offline command does.
    const { Agent, ProxyAgent } = await import("undici");
    const proxy = options.proxyUrl ?? proxyFor(url, env);
    const tls = { ...options.tls, timeout: connectTimeoutMs };
    let dispatcher = dispatchers.get(proxy);
    dispatcher ??= proxy
      ? new ProxyAgent({ uri: proxy, requestTls: tls, proxyTls: { timeout: connectTimeoutMs }, connections })
      : new Agent({ connect: tls, connections });
    dispatchers.set(proxy, dispatcher);
    return dispatcher;
  }

  async function exchange(url: URL, { method = "GET", headers, body }: HttpRequest): Promise<HttpReply> {
    try {
      const dispatcher = await dispatcherFor(url);
      const reply = await dispatcher.request({
        origin: url.origin,
        path: url.pathname + url.search,
        method,
        headers: { "user-agent": "keelyard", ...headers },
        body,
        signal,
        headersTimeout: timeoutMs,
        bodyTimeout: timeoutMs,
      });
      return { status: reply.statusCode, headers: reply.headers, content: Buffer.from(await reply.body.arrayBuffer()) };
    } catch (thrown) {
      signal?.throwIfAborted();
      throw new HttpError(0, whyNoReply(thrown));
    }
  }

  async function send(request: HttpRequest, redirectsLeft: number): Promise<HttpReply> {
    const url = new URL(request.url);
    const reply = await exchange(url, request);
    const { status, headers } = reply;
    if ((status >= 200 && status < 300) || request.accept?.includes(status)) return reply;
    if (status < 400 && typeof headers.location === "string" && redirectsLeft > 0) {
      const next = new URL(headers.location, url);
      const sameServer = next.origin === url.origin;
      return send({ ...request, url: next, headers: sameServer ? request.headers : {} }, redirectsLeft - 1);
    }
    throw new HttpError(status, reply.content.toString());
  }

  return {
    send: (request) => send(request, request.followRedirects ? mostRedirects : 0),
    async close(): Promise<void> {
      const open = [...dispatchers.values()];
      dispatchers.clear();
      await Promise.all(open.map((dispatcher) => dispatcher.close()));
    },
  };
}

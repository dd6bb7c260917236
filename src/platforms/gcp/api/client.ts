import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import type { Dispatcher } from "undici";
import { error } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError, messageOf } from "../../../diagnostics/failure.ts";

/** Each service's address, and the X of the provider's `GOOGLE_X_CUSTOM_ENDPOINT` that moves it. */
const services = {
  compute: ["https://compute.googleapis.com/compute/v1/", "COMPUTE"],
  container: ["https://container.googleapis.com/v1/", "CONTAINER"],
  dns: ["https://dns.googleapis.com/dns/v1/", "DNS"],
  iam: ["https://iam.googleapis.com/v1/", "IAM_BETA"],
  iamcredentials: ["https://iamcredentials.googleapis.com/v1/", "IAM_CREDENTIALS"],
  resourcemanager: ["https://cloudresourcemanager.googleapis.com/v1/", "RESOURCE_MANAGER"],
  serviceusage: ["https://serviceusage.googleapis.com/v1/", "SERVICE_USAGE"],
  storage: ["https://storage.googleapis.com/storage/v1/", "STORAGE"],
  tags: ["https://cloudresourcemanager.googleapis.com/v3/", "TAGS"],
  /** It has a host in each location, so its paths start with the location. */
  tagBindings: ["https://{{location}}-cloudresourcemanager.googleapis.com/v3/", "TAGS_LOCATION"],
} as const;

export type Service = keyof typeof services;
type Env = Readonly<Record<string, string | undefined>>;

export class GcpError extends KeelyardError {
  readonly status: number;
  /** The API is not enabled in the project. */
  readonly disabled: boolean;

  constructor(status: number, call: string, text: string) {
    const hints: Record<number, string> = {
      401: "sign in again with `gcloud auth application-default login`",
      403: "docs/gke.md lists the roles that Keelyard needs; `keelyard doctor` checks them",
    };
    super(
      error("gcp-refused", `Google answered ${status}: ${reasonIn(text)}`, {
        notes: [call],
        hint: hints[status] ?? "mend the cause, or wait if it is Google's, then run again",
      }),
    );
    this.status = status;
    this.disabled = status === 403 && /accessNotConfigured|SERVICE_DISABLED/.test(text);
  }
}

function reasonIn(text: string): string {
  try {
    return String(JSON.parse(text).error.message);
  } catch {
    return text.slice(0, 200);
  }
}

export interface GcpClient {
  /** Throws `GcpError` for any reply but a success, after retrying those that pass. */
  call<Reply>(method: string, service: Service, path: string, body?: unknown): Promise<Reply>;
  /** A read that gives undefined where the thing is absent, or its API is off, so that it can't exist. */
  find<Reply>(service: Service, path: string, method?: string): Promise<Reply | undefined>;
  /** Every page of a list, which is empty where `find` would give undefined. `field` may be an aggregated map. */
  list<Item>(service: Service, path: string, field: string): Promise<Item[]>;
  token(): Promise<string>;
  /** Such as `https://storage.googleapis.com`. */
  originOf(service: Service): string;
  /** The status of one GET without credentials, or 0 if there is no answer. */
  statusOf(url: string): Promise<number>;
  /** How long to wait between two looks at an operation. */
  pollMs: number;
}

const attempts = 8;

function isPassing(status: number, text: string): boolean {
  return status === 429 || (status >= 500 && status !== 501) || (status === 403 && /rateLimitExceeded/i.test(text));
}

function pollInterval(env: Env): number {
  const [, amount = "2", unit = "s"] = /^(\d+)(ms|s)$/.exec(env.KEELYARD_POLL_INTERVAL ?? "") ?? [];
  return Math.max(1, Number(amount) * (unit === "s" ? 1000 : 1));
}

export function createClient(env: Env, token: () => Promise<string>, signal: AbortSignal): GcpClient {
  const limit = pLimit(16);
  const pollMs = pollInterval(env);
  let dispatcher: Dispatcher | undefined;

  async function send(method: string, url: string, bearer: string, body: unknown): Promise<[number, string]> {
    const { EnvHttpProxyAgent, request } = await import("undici");
    dispatcher ??= new EnvHttpProxyAgent({
      httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? "",
      httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? "",
      noProxy: env.no_proxy ?? env.NO_PROXY ?? "",
    });
    const reply = await request(url, {
      method,
      dispatcher,
      signal,
      headersTimeout: 120_000,
      headers: {
        ...(bearer && { authorization: `Bearer ${bearer}` }),
        "content-type": "application/json",
        "user-agent": "keelyard",
      },
      body: body === undefined ? undefined : JSON.stringify(body),
    });
    return [reply.statusCode, await reply.body.text()];
  }

  function urlOf(service: Service, path: string): string {
    const [standard, variable] = services[service];
    const base = (env[`GOOGLE_${variable}_CUSTOM_ENDPOINT`] || standard).replace(/\/?$/, "/");
    if (service !== "tagBindings") return base + path;
    const [location = "", ...rest] = path.split("/");
    return base.replace("{{location}}", location) + rest.join("/");
  }

  async function call<Reply>(method: string, service: Service, path: string, body?: unknown): Promise<Reply> {
    const url = urlOf(service, path);
    for (let attempt = 1; ; attempt++) {
      const bearer = await token();
      const [status, text] = await limit(send, method, url, bearer, body).catch((thrown): [number, string] => {
        signal.throwIfAborted();
        return [0, messageOf(thrown)];
      });
      if (status >= 200 && status < 300) return (text ? JSON.parse(text) : {}) as Reply;
      if (status === 0 && attempt >= 4) {
        const hint = "check this machine's network and its HTTPS_PROXY";
        throw new KeelyardError(error("gcp-unreachable", `can't reach ${new URL(url).host}: ${text}`, { hint }));
      }
      if (status !== 0 && (attempt === attempts || !isPassing(status, text))) {
        throw new GcpError(status, `${method} ${url}`, text);
      }
      await sleep(Math.min((pollMs / 4) * 2 ** attempt, 30_000) * (0.5 + Math.random() / 2), undefined, { signal });
    }
  }

  async function find<Reply>(service: Service, path: string, method = "GET"): Promise<Reply | undefined> {
    try {
      return await call<Reply>(method, service, path, method === "GET" ? undefined : {});
    } catch (thrown) {
      if (thrown instanceof GcpError && (thrown.status === 404 || thrown.disabled)) return undefined;
      throw thrown;
    }
  }

  async function list<Item>(service: Service, path: string, field: string): Promise<Item[]> {
    const items: Item[] = [];
    let query = "";
    do {
      const page = await find<Record<string, unknown>>(service, path + query);
      const scopes = path.includes("/aggregated/") ? Object.values(page?.items ?? {}) : [page];
      for (const scope of scopes) items.push(...((scope?.[field] ?? []) as Item[]));
      const next = page?.nextPageToken;
      query = next ? `${path.includes("?") ? "&" : "?"}pageToken=${encodeURIComponent(String(next))}` : "";
    } while (query);
    return items;
  }

  const originOf = (service: Service): string => new URL(urlOf(service, "")).origin;
  const statusOf = (url: string): Promise<number> =>
    send("GET", url, "", undefined).then(
      ([status]) => status,
      () => 0,
    );

  return { call, find, list, token, originOf, statusOf, pollMs };
}

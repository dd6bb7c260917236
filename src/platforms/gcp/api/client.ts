import pLimit from "p-limit";
import { HttpError, type HttpReply, httpClient, isTransient } from "../../../base/http.ts";
import { parseJson } from "../../../base/json.ts";
import type { Env } from "../../../base/proxy.ts";
import { retry } from "../../../base/retry.ts";
import { error } from "../../../diagnostics/diagnostic.ts";
import { KeelyardError, keelyardError } from "../../../diagnostics/failure.ts";

/** Each service's address, and its NAME in `GOOGLE_NAME_CUSTOM_ENDPOINT`, which overrides it for the provider too. */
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
        hint: hints[status] ?? "fix the cause, or wait if the fault is Google's, then run again",
      }),
    );
    this.status = status;
    this.disabled = status === 403 && /accessNotConfigured|SERVICE_DISABLED/.test(text);
  }
}

/** Undefined if Google refuses the read. Other teams' projects need not let us read everything. */
export async function ifAllowed<Value>(reading: Promise<Value>, refusals = [403]): Promise<Value | undefined> {
  try {
    return await reading;
  } catch (thrown) {
    if (thrown instanceof GcpError && refusals.includes(thrown.status)) return undefined;
    throw thrown;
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
  /** Throws `GcpError` for any reply but a success, after retrying transient failures. */
  call<Reply>(method: string, service: Service, path: string, body?: unknown): Promise<Reply>;
  /** A read that gives undefined if the resource does not exist, or if its API is not enabled. */
  find<Reply>(service: Service, path: string, method?: string): Promise<Reply | undefined>;
  /** Every page of a list, which is empty where `find` would give undefined. `field` may be an aggregated map. */
  list<Item>(service: Service, path: string, field: string): Promise<Item[]>;
  token(): Promise<string>;
  /** Such as `https://storage.googleapis.com`. */
  originOf(service: Service): string;
  /** How long to wait between two checks of an operation. */
  pollMs: number;
}

/** Compute reports its rate limits with a 403. */
function isRateLimit(thrown: unknown): boolean {
  return thrown instanceof HttpError && thrown.status === 403 && /rateLimitExceeded/i.test(thrown.text);
}

function unreachable(url: string, why: string): KeelyardError {
  const hint = "check this machine's network and its HTTPS_PROXY";
  return keelyardError("gcp-unreachable", `can't reach ${new URL(url).host}: ${why}`, { hint });
}

function pollInterval(env: Env): number {
  const [, amount = "2", unit = "s"] = /^(\d+)(ms|s)$/.exec(env.KEELYARD_POLL_INTERVAL ?? "") ?? [];
  return Math.max(1, Number(amount) * (unit === "s" ? 1000 : 1));
}

export function createClient(env: Env, token: () => Promise<string>, signal: AbortSignal): GcpClient {
  const limit = pLimit(16);
  const pollMs = pollInterval(env);
  const http = httpClient({ env, signal, timeoutMs: 120_000 });

  async function send(method: string, url: string, body: unknown): Promise<HttpReply> {
    const headers = { authorization: `Bearer ${await token()}`, "content-type": "application/json" };
    return limit(http.send, { method, url, headers, body: JSON.stringify(body) });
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
    const { content } = await retry(() => send(method, url, body), {
      signal,
      attempts: 8,
      pauseMs: pollMs / 2,
      isTransient: (thrown, attempt) => isTransient(thrown, attempt) || isRateLimit(thrown),
    }).catch((thrown: unknown) => {
      if (!(thrown instanceof HttpError)) throw thrown;
      if (thrown.status === 0) throw unreachable(url, thrown.text);
      throw new GcpError(thrown.status, `${method} ${url}`, thrown.text);
    });
    const reply = content.length === 0 ? {} : parseJson(content);
    if (reply === undefined) throw unreachable(url, "the reply is not JSON, so it may be a proxy's");
    return reply as Reply;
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

  return { call, find, list, token, originOf, pollMs };
}

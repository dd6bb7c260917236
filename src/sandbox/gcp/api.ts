import { createHash, randomBytes } from "node:crypto";
import { type Call, type EventKind, Refusal, Reply, type Route, type Scene } from "../frame/emulator.ts";
import type { ParsedSeed } from "./seed-schema.ts";

/** One of Google's APIs. Every call to it needs a bearer token. */
export interface GcpService {
  /** Each X of `GOOGLE_X_CUSTOM_ENDPOINT`, with its base path. */
  endpoints?: Record<string, string>;
  routes: Route[];
  /** If set, a route's `{project}` must exist and have this API on. `title` names the API in errors. */
  mustBeEnabled?: { api: string; title: string };
  /** Runs before each route, and may refuse. */
  admit?(call: Call): void;
  controls?: Route[];
  events?: EventKind[];
  seed?(scene: Scene, seed: ParsedSeed): void;
}

const byStatus: Record<number, [reason: string, status: string]> = {
  400: ["badRequest", "INVALID_ARGUMENT"],
  401: ["authError", "UNAUTHENTICATED"],
  403: ["forbidden", "PERMISSION_DENIED"],
  404: ["notFound", "NOT_FOUND"],
  409: ["alreadyExists", "ALREADY_EXISTS"],
  412: ["conditionNotMet", "FAILED_PRECONDITION"],
  429: ["rateLimitExceeded", "RESOURCE_EXHAUSTED"],
  501: ["notImplemented", "UNIMPLEMENTED"],
  503: ["backendError", "UNAVAILABLE"],
  504: ["backendError", "DEADLINE_EXCEEDED"],
};

const byReason: Record<string, string> = { failedPrecondition: "FAILED_PRECONDITION", aborted: "ABORTED" };

/** Google's error envelope. Clients decide whether to retry by `errors[].reason`. */
export function googleError(code: number, message: string, reason?: string, details?: object[]): Refusal {
  const [usualReason, usualStatus] = byStatus[code] ?? ["backendError", "INTERNAL"];
  const errors = [{ message, domain: "global", reason: reason ?? usualReason }];
  const status = byReason[reason ?? ""] ?? usualStatus;
  return new Refusal(message, new Reply(code, { error: { code, message, errors, status, details } }));
}

export function badRequest(message: string, reason?: string): Refusal {
  return googleError(400, message, reason);
}

/** For what the real service offers and the sandbox does not. */
export function notEmulated(what: string): Refusal {
  return googleError(501, `The Keelyard sandbox does not emulate ${what}`);
}

export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** `request` is a method and a path, such as `GET /dns/v1/projects/{project}`. */
export function route(id: string, request: string, handle: Route["handle"], more: Partial<Route> = {}): Route {
  const [method, path = ""] = request.split(" ");
  return { id, method: method as Route["method"], path, handle, ...more };
}

export function bodyOf(call: Call): Fields {
  const body: unknown = JSON.parse(call.body.toString().trim() || "{}") ?? {};
  if (!isFields(body)) throw badRequest("Invalid JSON payload received. Root element must be a message.");
  return body;
}

export function valueAt(value: unknown, field: string): unknown {
  return field.split(".").reduce((parent, key) => (isFields(parent) ? parent[key] : undefined), value);
}

/** For a create call: faults are matched against the name in this field of the body. */
export function namedBy(field: string): Pick<Route, "target"> {
  return {
    target(call): string {
      try {
        return `${call.path}/${valueAt(bodyOf(call), field)}`;
      } catch {
        return call.path;
      }
    },
  };
}

/** One page of a list. Google leaves an empty list out. */
export function pageOf<T>(call: Call, all: T[], most: number): { items?: T[]; nextPageToken?: string } {
  const size = Math.min(Number(call.query.get("maxResults") ?? call.query.get("pageSize")) || most, most);
  const start = Number(call.query.get("pageToken") ?? 0);
  if (!Number.isInteger(start) || start < 0) throw badRequest("Invalid value for 'pageToken'.", "invalid");
  const items = all.slice(start, start + size);
  return {
    items: items.length > 0 ? items : undefined,
    nextPageToken: start + size < all.length ? String(start + size) : undefined,
  };
}

/** JSON merge patch (RFC 7386): maps merge, `null` removes, and anything else replaces. */
export function merged<T extends object>(base: T | undefined, patch: object | undefined): T {
  const result: Fields = { ...base };
  for (const [key, value] of Object.entries(patch ?? {})) {
    const before = result[key];
    if (value === null) delete result[key];
    else if (isFields(value)) result[key] = merged(isFields(before) ? before : {}, value);
    else if (value !== undefined) result[key] = value;
  }
  return result as T;
}

export function digest(value: unknown, encoding: "hex" | "base64" = "hex"): string {
  const hash = createHash("sha256").update(JSON.stringify(value ?? null));
  return hash.digest().subarray(0, 8).toString(encoding);
}

export const randomId = (): string => String((randomBytes(8).readBigUInt64BE() >> 2n) + 10n ** 18n);

export const timestamp = (now: number): string => new Date(now).toISOString();

export const lastPart = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

export function checkLabels(labels: unknown): void {
  const entries = Object.entries(isFields(labels) ? labels : {});
  if (entries.length > 64) throw badRequest("A resource can have at most 64 labels.", "invalid");
  for (const [key, value] of entries) {
    if (/^[\p{Ll}\p{Lo}][\p{Ll}\p{Lo}\p{N}_-]{0,62}$/u.test(key) && /^[\p{Ll}\p{Lo}\p{N}_-]{0,63}$/u.test(`${value}`)) {
      continue;
    }
    const rule = "can only contain lowercase letters, numeric characters, underscores and dashes, at most 63 of them";
    throw badRequest(`Label '${key}: ${value}' violates format constraints. Keys and values ${rule}.`, "invalid");
  }
}

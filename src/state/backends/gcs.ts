import { z } from "zod";
import { type HttpClient, HttpError, type HttpReply, httpClient, isTransient } from "../../base/http.ts";
import { parseJson } from "../../base/json.ts";
import type { Env } from "../../base/proxy.ts";
import { retry } from "../../base/retry.ts";
import { type KeelyardError, keelyardError } from "../../diagnostics/failure.ts";
import { type Backend, type Expected, folders, type Stored } from "../backend.ts";
import type { TofuBackend } from "../store.ts";

export interface GoogleAccess {
  token(): Promise<string>;
  /** For the endpoint and the proxy. OpenTofu finds its own credentials, since a token could expire under it. */
  env: Env;
  /** The service account that `token` acts as, for OpenTofu to act as too. */
  impersonate?: string;
}

const written = z.object({ generation: z.string() });
const page = z.object({
  items: z.array(z.object({ name: z.string() })).default([]),
  nextPageToken: z.string().optional(),
});
const refusal = z.object({ error: z.object({ message: z.string() }) });

/** Enough to outlast Cloud Storage's limit of one write per second to an object, and a short outage. */
const retrying = { attempts: 8, pauseMs: 400, isTransient };

export class GcsBackend implements Backend {
  readonly remote = true;
  readonly title: string;
  readonly #bucket: string;
  readonly #prefix: string;
  readonly #google: GoogleAccess;
  readonly #endpoint: string;
  readonly #http: HttpClient;
  #bucketSeen = false;

  constructor(bucket: string, folder: string, google: GoogleAccess) {
    const { env } = google;
    this.title = `gs://${bucket}/${folder}`;
    this.#bucket = bucket;
    this.#prefix = `${folder}/`;
    this.#google = google;
    const endpoint = env.GOOGLE_STORAGE_CUSTOM_ENDPOINT || "https://storage.googleapis.com/storage/v1";
    this.#endpoint = endpoint.replace(/\/*$/, "/");
    // It has no signal: an interrupted run still has to save its record and release its lock.
    this.#http = httpClient({ env, timeoutMs: 60_000 });
  }

  async read(key: string): Promise<Stored | undefined> {
    const reply = await this.#call("GET", this.#objectPath(key), { alt: "media" }, [404]);
    if (reply.status === 404) {
      // A mistyped bucket answers 404 too, and must not be taken for an empty state. A listing tells the two apart.
      if (!this.#bucketSeen) await this.list(folders.tofu);
      return undefined;
    }
    this.#bucketSeen = true;
    const version = reply.headers["x-goog-generation"];
    if (typeof version !== "string") throw this.#failure("the reply has no x-goog-generation header");
    return { content: reply.content, version };
  }

  async write(key: string, content: Buffer, expected?: Expected): Promise<string | undefined> {
    const ifGenerationMatch = expected === null ? "0" : expected;
    const query = { uploadType: "media", name: this.#prefix + key, ifGenerationMatch };
    const reply = await this.#call("POST", `/upload/storage/v1/b/${this.#bucket}/o`, query, [412], content);
    return reply.status === 412 ? undefined : this.#parse(written, reply).generation;
  }

  async remove(key: string, expected?: string): Promise<void> {
    await this.#call("DELETE", this.#objectPath(key), { ifGenerationMatch: expected }, [404, 412]);
  }

  async list(folder: string): Promise<string[]> {
    const keys: string[] = [];
    let pageToken: string | undefined;
    do {
      const reply = await this.#call("GET", `b/${this.#bucket}/o`, { prefix: this.#prefix + folder, pageToken }, []);
      const { items, nextPageToken } = this.#parse(page, reply);
      keys.push(...items.map(({ name }) => name.slice(this.#prefix.length)));
      pageToken = nextPageToken;
    } while (pageToken);
    this.#bucketSeen = true;
    return keys;
  }

  async tofu(root: string): Promise<TofuBackend> {
    const { env, impersonate } = this.#google;
    const gcs = {
      bucket: this.#bucket,
      prefix: this.#prefix + folders.tofu + root,
      ...(env.GOOGLE_STORAGE_CUSTOM_ENDPOINT && { storage_custom_endpoint: this.#endpoint }),
      ...(impersonate && { impersonate_service_account: impersonate }),
    };
    // With a customer-supplied key from the user's shell, OpenTofu would write objects that nobody else can read.
    return { config: { gcs }, env: { GOOGLE_ENCRYPTION_KEY: "" } };
  }

  close(): Promise<void> {
    return this.#http.close();
  }

  #objectPath(key: string): string {
    return `b/${this.#bucket}/o/${encodeURIComponent(this.#prefix + key)}`;
  }

  async #call(
    method: string,
    path: string,
    query: Record<string, string | undefined>,
    accept: number[],
    body?: Buffer,
  ): Promise<HttpReply> {
    const url = new URL(path, this.#endpoint);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, value);
    const send = async (): Promise<HttpReply> => {
      const authorization = `Bearer ${await this.#google.token()}`;
      const headers = { authorization, "content-type": body && "application/octet-stream" };
      return this.#http.send({ method, url, headers, body, accept });
    };
    return retry(send, retrying).catch((thrown: unknown) => {
      if (!(thrown instanceof HttpError)) throw thrown;
      const { status, text } = thrown;
      const reason = refusal.safeParse(parseJson(text)).data?.error.message ?? text.slice(0, 400);
      throw this.#failure(status === 0 ? reason : `HTTP ${status}: ${reason}`, status);
    });
  }

  #parse<Shape>(schema: z.ZodType<Shape>, reply: HttpReply): Shape {
    const parsed = schema.safeParse(parseJson(reply.content));
    if (!parsed.success) throw this.#failure("the reply is not one of Cloud Storage's");
    return parsed.data;
  }

  #failure(cause: string, status = 0): KeelyardError {
    const hints: Record<number, string> = {
      401: "sign in again: gcloud auth application-default login",
      403: `grant this account roles/storage.objectUser on the bucket ${this.#bucket}`,
      404: `check the name, or create it: gcloud storage buckets create gs://${this.#bucket}`,
    };
    return keelyardError("state-unreachable", `cannot use the state in ${this.title}: ${cause}`, {
      at: ["state", "gcs"],
      hint: hints[status] ?? "check the network, then run the same command again",
    });
  }
}

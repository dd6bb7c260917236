import { setTimeout as sleep } from "node:timers/promises";
import { type Dispatcher, EnvHttpProxyAgent, fetch } from "undici";
import { z } from "zod";
import { parseJson } from "../../base/json.ts";
import { error } from "../../diagnostics/diagnostic.ts";
import { KeelyardError, messageOf } from "../../diagnostics/failure.ts";
import { type Backend, type Expected, folders, type Stored } from "../backend.ts";
import type { TofuBackend } from "../store.ts";

export interface GoogleAccess {
  token(): Promise<string>;
  /** For the endpoint and the proxy. OpenTofu finds its own credentials, since a token could expire under it. */
  env: Readonly<Record<string, string | undefined>>;
  /** The service account that `token` acts as, for OpenTofu to act as too. */
  impersonate?: string;
}

interface Reply {
  status: number;
  content: Buffer;
  generation: string | null;
}

const written = z.object({ generation: z.string() });
const page = z.object({
  items: z.array(z.object({ name: z.string() })).default([]),
  nextPageToken: z.string().optional(),
});
const refusal = z.object({ error: z.object({ message: z.string() }) });

/** Enough to outlast Cloud Storage's limit of one write a second to an object, and a short outage. */
const attempts = 8;

export class GcsBackend implements Backend {
  readonly remote = true;
  readonly title: string;
  readonly #bucket: string;
  readonly #prefix: string;
  readonly #google: GoogleAccess;
  readonly #endpoint: string;
  readonly #dispatcher: Dispatcher;
  #bucketSeen = false;

  constructor(bucket: string, folder: string, google: GoogleAccess) {
    const { env } = google;
    this.title = `gs://${bucket}/${folder}`;
    this.#bucket = bucket;
    this.#prefix = `${folder}/`;
    this.#google = google;
    this.#endpoint = (env.GOOGLE_STORAGE_CUSTOM_ENDPOINT || "https://storage.googleapis.com/storage/v1").replace(
      /\/*$/,
      "/",
    );
    this.#dispatcher = new EnvHttpProxyAgent({
      httpProxy: "",
      httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? "",
      noProxy: env.no_proxy ?? env.NO_PROXY ?? "",
      headersTimeout: 60_000,
      bodyTimeout: 60_000,
    });
  }

  async read(key: string): Promise<Stored | undefined> {
    const reply = await this.#call("GET", this.#objectPath(key), { alt: "media" }, [404]);
    if (reply.status === 404) {
      // A mistyped bucket answers 404 too, and must not pass for empty state. A listing tells the two apart.
      if (!this.#bucketSeen) await this.list(folders.tofu);
      return undefined;
    }
    this.#bucketSeen = true;
    if (!reply.generation) throw this.#failure("the reply has no x-goog-generation header");
    return { content: reply.content, version: reply.generation };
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
    return this.#dispatcher.destroy();
  }

  #objectPath(key: string): string {
    return `b/${this.#bucket}/o/${encodeURIComponent(this.#prefix + key)}`;
  }

  async #call(
    method: string,
    path: string,
    query: Record<string, string | undefined>,
    accepted: number[],
    body?: Buffer,
  ): Promise<Reply> {
    const url = new URL(path, this.#endpoint);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, value);
    for (let attempt = 1; ; attempt++) {
      const reply = await this.#send(method, url, await this.#google.token(), body);
      if ((reply.status >= 200 && reply.status < 300) || accepted.includes(reply.status)) return reply;
      const passing = [0, 408, 429].includes(reply.status) || reply.status >= 500;
      if (!passing || attempt >= (reply.status === 0 ? attempts / 2 : attempts)) {
        const said = refusal.safeParse(parseJson(reply.content)).data?.error.message ?? reply.content.toString();
        throw this.#failure(`${reply.status ? `HTTP ${reply.status}: ` : ""}${said.slice(0, 400)}`, reply.status);
      }
      await sleep(2 ** attempt * 100 * (1 + Math.random()));
    }
  }

  /** Status 0 stands for no reply. */
  async #send(method: string, url: URL, token: string, body: Buffer | undefined): Promise<Reply> {
    const headers = { authorization: `Bearer ${token}`, ...(body && { "content-type": "application/octet-stream" }) };
    try {
      const response = await fetch(url, { method, headers, body, dispatcher: this.#dispatcher });
      const content = Buffer.from(await response.arrayBuffer());
      return { status: response.status, content, generation: response.headers.get("x-goog-generation") };
    } catch (thrown) {
      const cause = thrown instanceof Error ? (thrown.cause ?? thrown) : thrown;
      return { status: 0, content: Buffer.from(messageOf(cause)), generation: null };
    }
  }

  #parse<Shape>(schema: z.ZodType<Shape>, reply: Reply): Shape {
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
    return new KeelyardError(
      error("state-unreachable", `cannot use the state in ${this.title}: ${cause}`, {
        at: ["state", "gcs"],
        hint: hints[status] ?? "check the network, then run the same command again",
      }),
    );
  }
}

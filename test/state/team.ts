import { randomBytes } from "node:crypto";
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, onTestFinished } from "vitest";
import { GcsBackend } from "../../src/state/backends/gcs.ts";
import { LocalBackend } from "../../src/state/backends/local.ts";
import { PostgresBackend } from "../../src/state/backends/postgres.ts";
import { openStore, type StoreOptions } from "../../src/state/open.ts";
import { appliedPlace } from "../../src/state/place.ts";
import type { FleetRecord } from "../../src/state/record.ts";
import type { StateSettings } from "../../src/state/schema.ts";
import type { LockRequest, StateStore } from "../../src/state/store.ts";
import { bucketContent } from "../support/bucket.ts";
import { findPostgres, sql, startPostgres, type TestPostgres } from "../support/postgres.ts";
import { startSandbox, type TestSandbox } from "../support/sandbox.ts";

export type Kind = "local" | "gcs" | "postgres";

export const postgresBin = await findPostgres();
export const remoteKinds: Kind[] = postgresBin ? ["gcs", "postgres"] : ["gcs"];
export const kinds: Kind[] = ["local", ...remoteKinds];

const passphrases = { FIRST: "correct horse battery staple", SECOND: "another long passphrase" };

export function aRecord(serial: number, more: Partial<FleetRecord> = {}): FleetRecord {
  const document = { apiVersion: "keelyard/v1", name: "shop", clusters: { "tell-tale": { platform: "gke" } } };
  return { version: 1, fleet: "shop", id: "c0ffee", serial, document, clusters: {}, choices: {}, units: {}, ...more };
}

export function lockRequest(more: Partial<LockRequest> = {}) {
  const messages: string[] = [];
  const onWait = (message: string) => void messages.push(message);
  return { command: "apply", timeoutMs: 0, signal: new AbortController().signal, onWait, messages, ...more };
}

/** What a command that writes does around its work. */
export async function locked<T>(store: StateStore, work?: (store: StateStore) => Promise<T>) {
  const held = await store.lock(lockRequest());
  try {
    await store.readRecord();
    await store.beginWrites();
    return await work?.(store);
  } finally {
    await held.release();
  }
}

/** Starts a database and a sandbox when a test first needs them. Each call of the result gives a new, empty team. */
export function teams() {
  let postgres: Promise<TestPostgres> | undefined;
  let sandbox: Promise<TestSandbox> | undefined;
  afterAll(async () => {
    await (await postgres)?.stop();
    await (await sandbox)?.close();
  });

  return async function newTeam(...needs: Kind[]) {
    const dir = mkdtempSync(join(tmpdir(), "keelyard-state-"));
    onTestFinished(() => rmSync(dir, { recursive: true, force: true }));
    const bucket = `state-${randomBytes(4).toString("hex")}`;
    const schema = bucket.replace("-", "_");
    sandbox ??= startSandbox();
    const cloud = await sandbox;
    await cloud.clearFaults();
    if (needs.includes("gcs"))
      await cloud.seed({
        gcp: { buckets: [{ name: bucket, project: "team-project" }] },
      });
    if (needs.includes("postgres") && postgresBin) postgres ??= startPostgres(postgresBin);
    const url = (await postgres)?.urlOf("postgres") ?? "";
    const secrets: Record<string, string> = { ...passphrases, DATABASE: url };
    const google = { token: async () => "dummy", env: cloud.env };

    const places: Record<Kind, StateSettings> = {
      local: {},
      gcs: { gcs: { bucket, prefix: "fleets" } },
      postgres: { postgres: { url: { fromEnv: "DATABASE" }, schema } },
    };

    type Choices = Partial<StoreOptions> & { checkout?: string; passphrase?: string; previous?: string };
    function options(kind: Kind, { checkout = "first", passphrase, previous, ...more }: Choices = {}): StoreOptions {
      const settings = {
        ...places[kind],
        passphrase: passphrase ? { fromEnv: passphrase } : undefined,
        previousPassphrase: previous ? { fromEnv: previous } : undefined,
      };
      const secret: StoreOptions["secret"] = async (reference) => secrets[Object.values(reference)[0] ?? ""] ?? "";
      return { settings, fleet: "shop", environment: "prod", localDir: join(dir, checkout), secret, google, ...more };
    }

    function closing<T extends { close(): Promise<void> }>(thing: T): T {
      onTestFinished(() => thing.close());
      return thing;
    }

    return {
      dir,
      cloud,
      bucket,
      schema,
      secrets,
      places,
      options,
      /** The lock file's entry once a run has applied there. */
      known: (kind?: Kind) => kind && appliedPlace(places[kind]),
      open: async (kind: Kind, choices?: Choices) => closing(await openStore(options(kind, choices))),
      /** The first checkout's place, beneath the store. */
      backend(kind: Kind) {
        if (kind === "gcs") return closing(new GcsBackend(bucket, "fleets/shop/prod", google));
        if (kind === "postgres") return closing(new PostgresBackend(url, schema, "shop", "prod"));
        return new LocalBackend(join(dir, "first"));
      },
      /** All that a place holds, by name, read without Keelyard's code. */
      async dump(kind: Kind): Promise<Record<string, string>> {
        if (kind === "postgres") {
          if ((await sql(url, `SELECT FROM pg_namespace WHERE nspname = '${schema}'`)).length === 0) return {};
          const query = `SELECT name, encode(content, 'escape') AS data FROM ${schema}.objects
            UNION ALL SELECT name, data FROM ${schema}.tofu_states`;
          return Object.fromEntries((await sql(url, query)).map(({ name, data }) => [name, data]));
        }
        if (kind === "gcs") return bucketContent(cloud, bucket);
        const first = join(dir, "first");
        const entries = existsSync(first) ? readdirSync(first, { recursive: true, withFileTypes: true }) : [];
        const files = entries.filter((entry) => entry.isFile()).map((entry) => join(entry.parentPath, entry.name));
        return Object.fromEntries(files.map((path) => [path.slice(first.length + 1), readFileSync(path, "utf8")]));
      },
    };
  };
}

import { randomUUID } from "node:crypto";
import pg from "pg";
import { retry } from "../../base/retry.ts";
import { errnoOf, type KeelyardError, keelyardError, messageOf } from "../../diagnostics/failure.ts";
import { type Backend, type Expected, folders, rootOf, type Stored, tofuKey } from "../backend.ts";
import type { TofuBackend } from "../store.ts";

const tofuTable = "tofu_states";

/**
 * Two tables: ours, and one in the shape that OpenTofu's pg back end reads, with a workspace for each root. The lock
 * is a row and not an advisory lock, which would end with a killed Keelyard while its OpenTofu runs on.
 */
export class PostgresBackend implements Backend {
  readonly remote = true;
  readonly title: string;
  readonly #database: PostgresConnection;
  readonly #schema: string;
  readonly #objects: string;
  readonly #states: string;
  /** Keeps fleets and environments apart. */
  readonly #scope: string;

  constructor(url: string, schema: string, fleet: string, environment: string) {
    this.#database = new PostgresConnection(url);
    this.#schema = schema;
    this.#objects = `"${schema}".objects`;
    this.#states = `"${schema}".${tofuTable}`;
    this.#scope = `${escapeName(fleet)}.${escapeName(environment)}.`;
    this.title = `${this.#database.title} (schema ${schema}, ${fleet}/${environment})`;
  }

  async read(key: string): Promise<Stored | undefined> {
    const rows = await this.#database.query<Stored>(
      rootOf(key)
        ? `SELECT convert_to(data, 'UTF8') AS content, xmin::text AS version FROM ${this.#states} WHERE name = $1`
        : `SELECT content, version FROM ${this.#objects} WHERE name = $1`,
      [this.#rowName(key)],
    );
    return rows?.[0];
  }

  async write(key: string, content: Buffer, expected?: Expected): Promise<string | undefined> {
    const [text, values] = this.#writeStatement(key, content, expected);
    const rows = await this.#database.query<{ version: string }>(text, values);
    if (rows) return rows[0]?.version;
    await this.#createTables();
    return (await this.#database.query<{ version: string }>(text, values))?.[0]?.version;
  }

  async remove(key: string, expected?: string): Promise<void> {
    const name = this.#rowName(key);
    if (rootOf(key)) await this.#database.query(`DELETE FROM ${this.#states} WHERE name = $1`, [name]);
    else {
      const text = `DELETE FROM ${this.#objects} WHERE name = $1 AND version = coalesce($2, version)`;
      await this.#database.query(text, [name, expected]);
    }
  }

  async list(folder: string): Promise<string[]> {
    const isTofu = folder === folders.tofu;
    const rows = await this.#database.query<{ name: string }>(
      `SELECT name FROM ${isTofu ? this.#states : this.#objects} WHERE starts_with(name, $1)`,
      [this.#scope + (isTofu ? "" : folder)],
    );
    const names = (rows ?? []).map(({ name }) => name.slice(this.#scope.length));
    return isTofu ? names.map((name) => tofuKey(unescapeName(name))) : names;
  }

  async tofu(root: string): Promise<TofuBackend> {
    const pg = {
      schema_name: this.#schema,
      table_name: tofuTable,
      skip_schema_creation: true,
      skip_table_creation: true,
      skip_index_creation: true,
    };
    return { config: { pg }, env: { PG_CONN_STR: this.#database.url, TF_WORKSPACE: this.#rowName(tofuKey(root)) } };
  }

  close(): Promise<void> {
    return this.#database.close();
  }

  #rowName(key: string): string {
    const root = rootOf(key);
    return this.#scope + (root ? escapeName(root) : key);
  }

  #writeStatement(key: string, content: Buffer, expected: Expected | undefined): [string, unknown[]] {
    const name = this.#rowName(key);
    if (rootOf(key)) {
      const action = expected === null ? "NOTHING" : "UPDATE SET data = $2";
      const insert = `INSERT INTO ${this.#states} (name, data) VALUES ($1, $2) ON CONFLICT (name) DO ${action}`;
      return [`${insert} RETURNING xmin::text AS version`, [name, content.toString()]];
    }
    const values = [name, content, randomUUID()];
    if (typeof expected === "string") {
      const update = `UPDATE ${this.#objects} SET content = $2, version = $3 WHERE name = $1 AND version = $4`;
      return [`${update} RETURNING version`, [...values, expected]];
    }
    const action = expected === null ? "NOTHING" : "UPDATE SET content = $2, version = $3";
    const insert = `INSERT INTO ${this.#objects} (name, content, version) VALUES ($1, $2, $3)`;
    return [`${insert} ON CONFLICT (name) DO ${action} RETURNING version`, values];
  }

  /** `IF NOT EXISTS` fails when two run it at once, and for a schema it needs a right that its owner may lack. */
  async #createTables(): Promise<void> {
    await this.#database.query(`DO $$ BEGIN
      PERFORM pg_advisory_xact_lock(hashtext('keelyard tables'));
      IF NOT EXISTS (SELECT FROM pg_namespace WHERE nspname = '${this.#schema}') THEN
        CREATE SCHEMA "${this.#schema}";
      END IF;
      CREATE TABLE IF NOT EXISTS ${this.#objects} (name text PRIMARY KEY, content bytea NOT NULL, version text NOT NULL);
      CREATE TABLE IF NOT EXISTS ${this.#states}
        (id bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY, name text UNIQUE, data text);
    END $$`);
  }
}

/** A workspace's name must need no escaping in a URL, and dots separate the fleet, the environment and the root. */
function escapeName(name: string): string {
  return name.replace(/[^A-Za-z0-9-]/gu, (character) => Buffer.from(character).toString("hex").replace(/../g, "~$&"));
}

function unescapeName(name: string): string {
  return decodeURIComponent(name.replaceAll("~", "%"));
}

const at = ["state", "postgres", "url"];
const sslModes = ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];

/** The SQLSTATE of an error from the server. Undefined if there was no answer. */
function codeOf(thrown: unknown): string | undefined {
  return thrown instanceof pg.DatabaseError ? String(thrown.code) : undefined;
}

/** Classes 08, 53 and 57 are a broken connection, a server short of resources, and a server that is restarting. */
function isTransient(thrown: unknown): boolean {
  const code = codeOf(thrown);
  return code === undefined || /^(08|53|57)/.test(code);
}

/** Statements on one database, each of which is safe to send twice. */
class PostgresConnection {
  readonly title: string;
  readonly #url: URL;
  /** libpq's default is TLS if the server offers it. Neither our driver nor OpenTofu's can do that, so we find out for both. */
  #mayDropTls: boolean;
  #pool: pg.Pool;

  constructor(text: string) {
    const url = /^postgres(ql)?:\/\//.test(text) && URL.canParse(text) ? new URL(text) : undefined;
    const sslMode = url?.searchParams.get("sslmode") ?? "prefer";
    if (!url || !sslModes.includes(sslMode)) {
      throw keelyardError(
        "state-url-invalid",
        `state.postgres.url ${url ? "has an unknown sslmode" : "is not a PostgreSQL URL"}`,
        {
          at,
          hint: url
            ? `use one of ${sslModes.join(", ")}`
            : "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded",
        },
      );
    }
    this.title = `PostgreSQL at ${url.host || url.searchParams.get("host") || "localhost"}${url.pathname}`;
    this.#mayDropTls = sslMode === "prefer" || sslMode === "allow";
    if (this.#mayDropTls) url.searchParams.set("sslmode", "require");
    this.#url = url;
    this.#pool = this.#connect();
  }

  /** For OpenTofu, once a statement has run. It is a secret. */
  get url(): string {
    return this.#url.href;
  }

  /** The rows, or undefined if the table or its schema does not exist. */
  async query<Row extends pg.QueryResultRow>(text: string, values?: unknown[]): Promise<Row[] | undefined> {
    try {
      return await retry(() => this.#send<Row>(text, values), { attempts: 4, pauseMs: 400, isTransient });
    } catch (thrown) {
      const code = codeOf(thrown);
      if (code === "42P01" || code === "3F000") return undefined;
      throw this.#failure(thrown);
    }
  }

  close(): Promise<void> {
    return this.#pool.end();
  }

  async #send<Row extends pg.QueryResultRow>(text: string, values: unknown[] | undefined): Promise<Row[]> {
    const pool = this.#pool;
    try {
      return (await pool.query<Row>(text, values)).rows ?? [];
    } catch (thrown) {
      if (this.#mayDropTls && messageOf(thrown).includes("does not support SSL")) this.#dropTls();
      // This statement, or another one beside it, has switched to a pool without TLS.
      if (pool !== this.#pool) return this.#send(text, values);
      throw thrown;
    }
  }

  #dropTls(): void {
    this.#mayDropTls = false;
    this.#url.searchParams.set("sslmode", "disable");
    this.#pool = this.#connect();
  }

  #connect(): pg.Pool {
    const url = new URL(this.#url);
    url.searchParams.set("uselibpqcompat", "true");
    const pool = new pg.Pool({
      connectionString: url.href,
      max: 2,
      connectionTimeoutMillis: 15_000,
      query_timeout: 120_000,
      allowExitOnIdle: true,
      fallback_application_name: "keelyard",
    });
    // An idle connection that breaks is replaced at the next statement.
    return pool.on("error", () => undefined);
  }

  #failure(thrown: unknown): KeelyardError {
    const hints: Record<string, string> = {
      "28P01": "check the user and the password in the URL",
      "28000": "check the user in the URL, and the server's pg_hba.conf",
      "3D000": "check the database's name in the URL, or create the database",
      "42501": "grant this user CREATE on the database for the first apply, and the use of Keelyard's tables",
    };
    return keelyardError(
      "state-unreachable",
      `cannot use the state in ${this.title}: ${messageOf(thrown) || errnoOf(thrown)}`,
      {
        at,
        hint:
          hints[String(codeOf(thrown))] ?? "check the URL, the server and the network, then run the same command again",
      },
    );
  }
}

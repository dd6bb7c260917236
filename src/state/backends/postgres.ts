import { randomUUID } from "node:crypto";
import { type Backend, type Expected, folders, rootOf, type Stored, tofuKey } from "../backend.ts";
import type { TofuBackend } from "../store.ts";
import { PostgresConnection } from "./postgres-connection.ts";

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

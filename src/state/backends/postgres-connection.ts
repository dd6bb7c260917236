import pg from "pg";
import { retry } from "../../base/retry.ts";
import { error } from "../../diagnostics/diagnostic.ts";
import { errnoOf, KeelyardError, messageOf } from "../../diagnostics/failure.ts";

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
export class PostgresConnection {
  readonly title: string;
  readonly #url: URL;
  /** libpq's default is TLS if the server offers it. Neither our driver nor OpenTofu's can do that, so we find out for both. */
  #mayDropTls: boolean;
  #pool: pg.Pool;

  constructor(text: string) {
    const url = /^postgres(ql)?:\/\//.test(text) && URL.canParse(text) ? new URL(text) : undefined;
    const sslMode = url?.searchParams.get("sslmode") ?? "prefer";
    if (!url || !sslModes.includes(sslMode)) {
      throw new KeelyardError(
        error("state-url-invalid", `state.postgres.url ${url ? "has an unknown sslmode" : "is not a PostgreSQL URL"}`, {
          at,
          hint: url
            ? `use one of ${sslModes.join(", ")}`
            : "write it as postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded",
        }),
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
    return new KeelyardError(
      error("state-unreachable", `cannot use the state in ${this.title}: ${messageOf(thrown) || errnoOf(thrown)}`, {
        at,
        hint:
          hints[String(codeOf(thrown))] ?? "check the URL, the server and the network, then run the same command again",
      }),
    );
  }
}

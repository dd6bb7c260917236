import * as fs from "node:fs";
import { join } from "node:path";
import { stringify } from "yaml";
import type { Fault } from "../../src/sandbox/frame/faults.ts";
import type { LoggedCall } from "../../src/sandbox/frame/simulation.ts";
import { type Workspace, workspace } from "../support/cli.ts";
import { type Json, startSandbox, type TestSandbox } from "../support/sandbox.ts";
import { argumentsOf, type Command, callLibrary } from "./command.ts";
import { entriesOf, type Platform, type Thing, type World } from "./platform.ts";

/** The state's files and the lock file, by where they lie. */
export type Stored = Record<string, string>;

/** All that can be seen of one command from outside. */
export interface Observed {
  /** What it printed. Left out if it was killed. */
  result?: Json;
  stderr: string;
  /** The calls that met a fault. */
  struck: LoggedCall[];
  writes: LoggedCall[];
  /** What existed before the command, and after each change that the sandbox made during it. */
  frames: Thing[][];
  worldBefore: World;
  world: World;
  storedBefore: Stored;
  stored: Stored;
}

const worldFolder = ".keelyard/sandbox/world";
/** The sandbox rewrites a journal that has grown by 4 MB, which would lose the order of a command's changes. */
const reopenAtBytes = 1_000_000;
const commandLimitMs = 600_000;

/** A checkout and the emulated cloud that it is applied to. */
export class Site {
  readonly box: Workspace;
  sandbox!: TestSandbox;
  world: World = {};
  readonly #platform: Platform;
  readonly #rehearsal: boolean;
  #journalRead = 0;
  #journalOpened = 0;

  private constructor(platform: Platform, rehearsal: boolean) {
    this.#platform = platform;
    this.#rehearsal = rehearsal;
    this.box = workspace();
  }

  /** `from` is the folder of another site, to start as a copy of. */
  static async open(platform: Platform, rehearsal: boolean, from?: string): Promise<Site> {
    const site = new Site(platform, rehearsal);
    if (from) fs.cpSync(from, site.box.dir, { recursive: true, verbatimSymlinks: true });
    await site.#serve();
    return site;
  }

  async close(): Promise<void> {
    await this.sandbox.close();
    await this.box.remove();
  }

  get things(): Thing[] {
    return this.#platform.things(this.world);
  }

  /** Ends the work that is under way, and gives what existed after each change since the last look. */
  async catchUp(): Promise<Thing[][]> {
    await this.sandbox.control("POST", "finish");
    await this.sandbox.clearFaults();
    const journal = fs.readFileSync(this.box.path(`${worldFolder}/world.jsonl`));
    const lines = journal.subarray(this.#journalRead).toString().split("\n").filter(Boolean);
    this.#journalRead = journal.length;
    return lines
      .map((line) => JSON.parse(line))
      .filter(Array.isArray)
      .map((transaction) => {
        this.world = { ...this.world };
        for (const [table, key, row] of transaction) {
          this.world[table] = { ...this.world[table], [key]: row };
          if (row === null) delete this.world[table][key];
        }
        return this.things;
      });
  }

  async run(file: Json, command: Command, fault?: Fault): Promise<Observed> {
    if (this.#journalRead - this.#journalOpened > reopenAtBytes) {
      await this.sandbox.close();
      await this.#serve();
    }
    this.box.write("keelyard.yaml", stringify(file, { aliasDuplicateObjects: false }));
    const before = { worldBefore: this.world, storedBefore: this.#stored() };
    const first = this.things;
    await this.sandbox.clearCalls();
    if (fault) await this.sandbox.inject(fault);

    const env = { ...this.#platform.env, ...(!this.#rehearsal && this.sandbox.env) };
    const needsProcess = fault !== undefined || process.env.KEELYARD_TEST_CLI !== undefined;
    const ending = await (needsProcess ? this.#runCommandLine(command, env, fault) : this.#runLibrary(command, env));

    const calls = await this.sandbox.calls();
    const frames = [first, ...(await this.catchUp())];
    return {
      ...before,
      ...ending,
      struck: calls.filter((call) => call.fault !== undefined),
      writes: calls.filter((call) => call.write),
      frames,
      world: this.world,
      stored: this.#stored(),
    };
  }

  /** A call that hangs is the signal to kill it. */
  async #runCommandLine(command: Command, env: Json, fault?: Fault): Promise<Pick<Observed, "result" | "stderr">> {
    const args = [...argumentsOf(command), "--json", ...(this.#rehearsal ? ["--sandbox"] : [])];
    const { child, finished } = this.box.start(args, { env });
    const ended = new AbortController();
    void finished.then(() => ended.abort());
    const kill = () => process.kill(-child.pid, "SIGKILL");
    const limit = setTimeout(kill, commandLimitMs);
    if (String(fault?.effect).startsWith("hang") && (await this.sandbox.hung(ended.signal))) kill();
    const { code, stdout, stderr } = await finished;
    clearTimeout(limit);
    return { result: code === null || stdout === "" ? undefined : JSON.parse(stdout), stderr };
  }

  async #runLibrary(command: Command, env: Json): Promise<Pick<Observed, "result" | "stderr">> {
    const result = await callLibrary(this.box.path("keelyard.yaml"), command, {
      sandbox: this.#rehearsal,
      processEnv: { ...process.env, KEELYARD_SANDBOX_LATENCY: "0", ...env },
      signal: AbortSignal.timeout(commandLimitMs),
    });
    return { result, stderr: "" };
  }

  async #serve(): Promise<void> {
    const dir = this.box.path(worldFolder);
    // Without the note of its last server, a copy can't join the original's, and gets a port of its own.
    const others = fs.existsSync(dir) ? fs.readdirSync(dir).filter((name) => name !== "world.jsonl") : [];
    for (const name of others) fs.rmSync(join(dir, name), { recursive: true });
    this.sandbox = await startSandbox({ dir, seed: this.#platform.seed });
    this.world = {};
    this.#journalRead = 0;
    await this.catchUp();
    this.#journalOpened = this.#journalRead;
  }

  /** The state locks are left out, and so are empty files and the drafts of a killed run, which hold no state. */
  #stored(): Stored {
    const names = fs.readdirSync(this.box.dir, { recursive: true, encoding: "utf8" });
    const local = names
      .filter((name) => /\/state\/|lock\.yaml$/.test(name) && fs.statSync(this.box.path(name)).isFile())
      .map((name) => [name, this.box.read(name)]);
    const remote = entriesOf(this.world["gcp/object-contents"]).map(([name, content]) => [
      `gs://${name}`,
      Buffer.from(content, "base64").toString(),
    ]);
    const isState = ([name, content]: string[]) =>
      content !== "" && !/(\/lock\.json|\/children-[\w-]+|\.tflock|-draft)$/.test(name);
    return Object.fromEntries([...local, ...remote].filter(isState));
  }
}

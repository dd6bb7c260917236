import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Duplex } from "node:stream";
import type { Client } from "ssh2";
import { poll } from "../../base/poll.ts";
import { type Diagnostic, error } from "../../diagnostics/diagnostic.ts";
import { KeelyardError, keelyardError } from "../../diagnostics/failure.ts";
import type { Run } from "../../engine/run.ts";
import type { DesiredCluster, Machine } from "../machine.ts";
import { ConnectFailure, connect, type Execution, execute, type Target, tunnel } from "./client.ts";
import { credentialsOf, keyCredentials } from "./credentials.ts";
import type { HostKeys } from "./host-keys.ts";
import type { Script } from "./script.ts";

const attemptMs = 20_000;

/** The SSH connections to one cluster's machines. */
export interface Transport {
  /** Why it reaches no machine. Only a rehearsal's transport has one. */
  readonly refusal?: string;
  /** Waits for a machine to let us in. One that is `booting` may refuse our key until cloud-init has written it. */
  reach(machine: Machine, timeoutMs: number, booting?: boolean): Promise<unknown>;
  /** Runs a script, which must be safe to repeat: it is sent again when the connection breaks under it. */
  execute(machine: Machine, script: Script, input?: Buffer): Promise<Execution>;
  /** Connects to a port that the bastion can reach. */
  throughBastion(host: string, port: number): Promise<Duplex>;
  hangUp(machine: string): Promise<void>;
  close(): Promise<void>;
}

async function refuse(): Promise<never> {
  throw new Error("a rehearsal tried to open an SSH connection");
}

const refusingTransport: Transport = {
  refusal: "it needs a running machine",
  reach: refuse,
  execute: refuse,
  throughBastion: refuse,
  hangUp: async () => {},
  close: async () => {},
};

export function openTransport(run: Run, desired: DesiredCluster, hostKeys: HostKeys): Transport {
  return run.sandbox ? refusingTransport : new SshTransport(run, desired, hostKeys);
}

/** Each connection is made when it is first needed, and again if it breaks. */
class SshTransport implements Transport {
  readonly #run: Run;
  readonly #desired: DesiredCluster;
  readonly #hostKeys: HostKeys;
  readonly #open = new Map<string, Promise<Client>>();

  constructor(run: Run, desired: DesiredCluster, hostKeys: HostKeys) {
    this.#run = run;
    this.#desired = desired;
    this.#hostKeys = hostKeys;
  }

  async reach(machine: Machine, timeoutMs: number, booting = false): Promise<Client> {
    const { signal } = this.#run;
    const attempt = (): Promise<Client | ConnectFailure> =>
      this.#shared(machine.name, () => this.#dial(machine)).catch((thrown) => {
        signal.throwIfAborted();
        if (thrown instanceof ConnectFailure) return thrown;
        throw thrown;
      });
    const isTransient = (result: Client | ConnectFailure): boolean =>
      result instanceof ConnectFailure && (result.kind === "unreachable" || (result.kind === "refused" && booting));
    const result = await poll(attempt, (each) => !isTransient(each), { signal, timeoutMs, intervalMs: 1000 });
    if (result instanceof ConnectFailure) throw new KeelyardError(this.#explain(machine, result));
    return result;
  }

  async execute(machine: Machine, script: Script, input?: Buffer): Promise<Execution> {
    const { name: cluster, settings } = this.#desired;
    const { sudo = settings.ssh.user !== "root", sudoPassword } = settings.ssh;
    const password = sudoPassword && (await this.#run.secret(sudoPassword));
    for (let attempt = 0; attempt < 3; attempt++) {
      const client = await this.reach(machine, settings.timeouts.connect);
      const execution = await execute(client, { sudo, password }, script, input);
      this.#run.signal.throwIfAborted();
      if (execution) return execution;
      this.#run.emit({ kind: "note", cluster, message: `the connection to ${machine.name} broke; connecting again` });
      await this.hangUp(machine.name);
    }
    throw keelyardError("host-unreachable", `the connection to ${machine.name} keeps breaking`, {
      cluster,
      hint: "check the network and the machine's sshd, then run the same command again",
    });
  }

  async throughBastion(host: string, port: number): Promise<Duplex> {
    return tunnel(await this.#bastion(), { host, port, user: "", credentials: {} }, attemptMs);
  }

  async hangUp(name: string): Promise<void> {
    const pending = this.#open.get(name);
    this.#open.delete(name);
    await pending?.then(
      (client) => client.end().destroy(),
      () => undefined,
    );
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.keys()].map((name) => this.hangUp(name)));
  }

  #shared(name: string, dial: () => Promise<Client>): Promise<Client> {
    const open = this.#open.get(name);
    if (open) return open;
    const pending = dial();
    this.#open.set(name, pending);
    const forget = (): void => {
      if (this.#open.get(name) === pending) this.#open.delete(name);
    };
    pending.then((client) => client.once("close", forget), forget);
    return pending;
  }

  async #dial(machine: Machine): Promise<Client> {
    const { user, port, bastion } = this.#desired.settings.ssh;
    const credentials = await credentialsOf(this.#run, this.#desired);
    const target = { host: machine.address ?? "", port: machine.sshPort ?? port, user, credentials };
    if (!target.host) throw new ConnectFailure("unreachable", target, "it has no address yet");
    return this.#pinned(machine.name, { ...target, hostKey: machine.hostKey }, bastion && (await this.#bastion()));
  }

  #bastion(): Promise<Client> {
    const { user, bastion = { host: "", port: 0 } } = this.#desired.settings.ssh;
    const name = `bastion ${bastion.host}:${bastion.port}`;
    if (this.#run.trustHostKeys?.includes("bastion")) this.#hostKeys.acceptNext(name);
    return this.#shared(name, async () => {
      const credentials = await (bastion.privateKey
        ? keyCredentials(this.#run, this.#desired, bastion.privateKey)
        : credentialsOf(this.#run, this.#desired));
      return this.#pinned(name, { ...bastion, user: bastion.user ?? user, credentials });
    });
  }

  async #pinned(name: string, target: Target, bastion?: Client): Promise<Client> {
    const { client, hostKey } = await connect(
      { ...target, hostKey: target.hostKey ?? this.#hostKeys.expected(name) },
      { timeoutMs: attemptMs, signal: this.#run.signal, bastion },
    );
    this.#hostKeys.see(name, hostKey);
    return client;
  }

  #explain(machine: Machine, { kind, target, message }: ConnectFailure): Diagnostic {
    const { name: cluster, settings, disposable } = this.#desired;
    const bastion = target.host === settings.ssh.bastion?.host && target.port === settings.ssh.bastion.port;
    const who = `${bastion ? "the bastion" : machine.name} (${target.host || "no address"}:${target.port})`;
    if (kind === "unreachable") {
      return error("host-unreachable", `${who} does not answer over SSH: ${message}`, {
        cluster,
        hint: bastion
          ? "check `ssh.bastion`, and that this machine can reach it"
          : `start it or fix its network; if it is lost for good, ${disposable ? `run apply --replace ${machine.name}` : "take it out of the file"}`,
      });
    }
    if (kind === "refused") {
      return error("ssh-refused", `${who} does not accept our key for the user ${target.user}`, {
        cluster,
        at: ["clusters", cluster, "ssh"],
        hint: "check `ssh.user`, and that the public key is in that user's authorized_keys",
      });
    }
    const isInFile = (bastion ? settings.ssh.bastion?.hostKey : machine.hostKey) !== undefined;
    const accept = isInFile
      ? "change its `hostKey` in the file"
      : `run apply --trust-host-key ${bastion ? "bastion" : machine.name}`;
    return error("host-key-changed", `${who} shows another host key than the one that is pinned`, {
      cluster,
      notes: [`pinned: ${target.hostKey}`, `shown:  ${message}`],
      hint: `someone may be in between: compare it with \`ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub\` at its console, and if they match, ${accept}`,
    });
  }
}

/**
 * Serves an HTTP proxy on loopback through which Helm reaches one API server by way of the bastion, and nothing else.
 * It keeps the process alive only while a connection is open.
 */
export async function serveProxy(server: string, openTransport: () => Transport): Promise<string> {
  const { hostname, port } = new URL(server);
  const proxy = createServer((_, response) => response.writeHead(405).end());
  proxy.on("connect", async (request, near, head) => {
    const transport = openTransport();
    near.on("error", () => near.destroy()).on("close", () => transport.close());
    if (request.url !== `${hostname}:${port || 443}`) return void near.end("HTTP/1.1 403 Forbidden\r\n\r\n");
    try {
      const far = await transport.throughBastion(hostname, Number(port || 443));
      near.write("HTTP/1.1 200 Connection established\r\n\r\n");
      far.on("error", () => near.destroy()).write(head);
      near
        .on("end", () => near.destroy())
        .pipe(far)
        .pipe(near);
    } catch {
      near.end("HTTP/1.1 502 Bad Gateway\r\n\r\n", () => near.destroy());
    }
  });
  await once(proxy.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`;
}

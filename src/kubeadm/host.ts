import { randomUUID } from "node:crypto";
import type { Diagnostic } from "../diagnostics/diagnostic.ts";
import { keelyardError } from "../diagnostics/failure.ts";
import type { Placed } from "./config/documents.ts";
import type { Facts } from "./facts.ts";
import type { Machine } from "./machine.ts";
import type { DoneMarkers } from "./markers.ts";
import { type Receipt, recordedReceipts } from "./node/receipts.ts";
import type { Execution } from "./ssh/client.ts";
import { type Script, sh } from "./ssh/script.ts";
import type { Transport } from "./ssh/transport.ts";
import type { RecordedMachine } from "./state.ts";

const changeFolder = "/run/keelyard";

/** Prints `yes` while a change is going on. */
export const changeUnderWay = sh`[ -e ${changeFolder}/lock ] && ! flock -n ${changeFolder}/lock true && echo yes`;

/** Waits for a change that an earlier run left going on the machine. */
export const awaitEarlierChange = sh`if [ -e ${changeFolder}/lock ]; then flock ${changeFolder}/lock true; fi`;

/**
 * A change writes to a file, not to the connection, so it runs to its end whatever becomes of us. Sent again, it gives
 * the first result.
 */
function once(what: string, script: Script): Script {
  const file = `${changeFolder}/${what.replace(/\W+/g, "-")}-${randomUUID()}`;
  return sh`mkdir -p -m 700 ${changeFolder}; exec 9>${changeFolder}/lock; flock 9
    if [ ! -e ${file}.code ]; then
      find ${changeFolder} -name '*-*' -mtime +0 -delete
      set +e
      (set -e; ${script}
      ) </dev/null >${file}.log 2>&1 9>&-
      echo $? >${file}.code
    fi
    tail -n 100 ${file}.log >&2; exit "$(cat ${file}.code)"`;
}

/** A line that is repeated, as by a command that is tried again, counts once. */
export function lastLines(output: string, count = 10): string[] {
  const lines = output.split(/[\r\n]+/).map((line) => line.trim().slice(0, 400));
  const useful = lines.filter((line) => line && !line.startsWith("To see the stack trace"));
  return [...new Set(useful.reverse())].slice(0, count).reverse();
}

/** One machine of a cluster, for the length of one operation. */
export class Host {
  readonly machine: Machine;
  /** What the record says it is in the cluster. It goes when the machine is retired. */
  recorded: RecordedMachine | undefined;
  /** The file no longer lists it. */
  readonly leaving: boolean;
  /** Why it must leave the cluster and join again. */
  rebuild: string | undefined;
  facts: Facts | undefined;
  /** Why there are no facts. */
  failure: Diagnostic[] | undefined;
  /** It is a node of some other cluster, so nothing on it may be touched. */
  foreign = false;
  /** It was a running node when the operation began, and has stayed one. */
  undisturbed = false;
  /** What is finished on it: from its facts, or else from the record. */
  done: DoneMarkers;
  /** The files, packages, sysctls and keys that it has from Keelyard: from its facts, or else from the record. */
  receipts: Receipt[];
  readonly #transport: Transport;

  constructor(transport: Transport, machine: Machine, recorded: RecordedMachine | undefined, leaving: boolean) {
    this.#transport = transport;
    this.machine = machine;
    this.recorded = recorded;
    this.leaving = leaving;
    this.done = machine.state === "absent" ? {} : { ...recorded?.stamps };
    this.receipts = machine.state === "absent" ? [] : recordedReceipts(recorded?.items);
  }

  get name(): string {
    return this.machine.name;
  }

  get isControlPlane(): boolean {
    return this.machine.role === "controlPlane";
  }

  /** A control plane or a worker, whether or not it has joined. */
  get isNode(): boolean {
    return !this.isNfsServer;
  }

  get isNfsServer(): boolean {
    return this.machine.role === "nfs";
  }

  get joined(): boolean {
    return this.done.version !== undefined;
  }

  /** The time by its own clock, in milliseconds. */
  now(): number {
    return Date.now() + (this.facts?.clockSkew ?? 0) * 1000;
  }

  /** A node keeps the name that it joined under, even if its host name changes. */
  get nodeName(): string {
    const kept = this.joined || !this.facts ? this.recorded?.nodeName : undefined;
    return this.machine.nodeName ?? kept ?? this.facts?.hostname ?? this.name;
  }

  get nodeAddress(): string {
    const { nodeAddress, address = "" } = this.machine;
    if (nodeAddress || !this.facts) return nodeAddress ?? this.recorded?.nodeAddress ?? address;
    const own = this.facts.addresses.map((one) => one.address);
    return (
      [address, this.recorded?.nodeAddress].find((one) => one && own.includes(one)) ??
      this.facts.defaultAddress ??
      address
    );
  }

  /** `nodeAddress` as the machine has it, with its prefix and device. */
  get link(): Facts["addresses"][number] | undefined {
    return this.facts?.addresses.find(({ address }) => address === this.nodeAddress);
  }

  get placed(): Placed {
    return { ...this.machine, nodeName: this.nodeName, nodeAddress: this.nodeAddress };
  }

  /** Runs a script that is safe to repeat, and gives its result whatever that is. */
  attempt(script: Script, input?: Buffer): Promise<Execution> {
    return this.#transport.execute(this.machine, script, input);
  }

  /** Runs a script that is safe to repeat. `what` names it in the error, as in "reading the nodes". */
  async ask(what: string, script: Script, input?: Buffer): Promise<Buffer> {
    const { code, stdout, stderr } = await this.attempt(script, input);
    if (code === 0) return stdout;
    if (/^sudo: |sudo: (command )?not found|is not in the sudoers file/m.test(stderr) && !stderr.includes("kubeadm")) {
      throw keelyardError("sudo-refused", `Keelyard can't become root on ${this.name}`, {
        notes: lastLines(stderr, 3),
        hint: "allow the user to run sudo without a password, or set `ssh.sudoPassword`",
      });
    }
    throw keelyardError("host-step-failed", `${what} failed on ${this.name}`, {
      notes: lastLines(stderr),
      hint: `fix the cause and run the same command again; on the machine, see ${changeFolder}/*.log and \`journalctl -u kubelet\``,
    });
  }

  /** Runs a script exactly once, after any other change on the machine. */
  async change(what: string, script: Script): Promise<void> {
    await this.ask(what, once(what, script));
  }
}

import { closeSync, ftruncateSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { hasErrno, SandboxError } from "./sandbox-error.ts";

/** A row's new value; `null` deletes it. */
export type Entry = [table: string, key: string, value: unknown];

const version = 1;
const header = `${JSON.stringify({ format: "keelyard-sandbox", version })}\n`;
const slackBytes = 4 * 1024 * 1024;

/** Replays a journal: a header line, then one line per transaction. */
export function readJournal(file: string): Entry[] {
  let text: string;
  try {
    text = readFileSync(file, "utf8");
  } catch (thrown) {
    if (hasErrno(thrown, "ENOENT")) return [];
    throw thrown;
  }
  const startAgain = `delete ${dirname(file)} to start the rehearsal again`;
  const damaged = (line: number): SandboxError =>
    new SandboxError("sandbox-world-unreadable", `line ${line} of ${file} is damaged`, startAgain);
  const lines = text.split("\n").map(parseLine);
  // An unfinished last line is a write that a kill cut short. Its reply was never sent.
  const [first, ...transactions] = lines.at(-1) === undefined ? lines.slice(0, -1) : lines;
  const found = typeof first === "object" && first && "version" in first ? first.version : undefined;
  if (typeof found !== "number") throw damaged(1);
  if (found > version) {
    const message = `${file} has format ${found}, and this Keelyard reads up to ${version}`;
    throw new SandboxError("sandbox-world-unreadable", message, `upgrade Keelyard, or ${startAgain}`);
  }
  return transactions.flatMap((entries, index) => {
    if (!Array.isArray(entries) || !entries.every(isEntry)) throw damaged(index + 2);
    return entries as Entry[];
  });
}

function isEntry(entry: unknown): boolean {
  return Array.isArray(entry) && entry.length === 3 && typeof entry[0] === "string" && typeof entry[1] === "string";
}

function parseLine(line: string): unknown {
  try {
    return JSON.parse(line.trim() || "[]");
  } catch {
    return undefined;
  }
}

/** Appends transactions, and rewrites the file whenever it has doubled, so that the cost stays linear. */
export class Journal {
  private readonly file: string;
  private readonly snapshot: () => Entry[];
  private descriptor: number | undefined;
  private bytes = 0;
  private limit = 0;

  constructor(file: string, snapshot: () => Entry[]) {
    this.file = file;
    this.snapshot = snapshot;
    this.compact();
  }

  /** The snapshot must already hold these entries. */
  append(entries: Entry[]): void {
    if (this.descriptor === undefined) throw new Error("the sandbox is closed");
    if (this.bytes > this.limit) {
      this.compact();
      return;
    }
    const line = `${JSON.stringify(entries)}\n`;
    try {
      writeFileSync(this.descriptor, line);
    } catch (thrown) {
      ftruncateSync(this.descriptor, this.bytes);
      throw thrown;
    }
    this.bytes += Buffer.byteLength(line);
  }

  close(): void {
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
  }

  private compact(): void {
    const lines = this.snapshot().map((entry) => `${JSON.stringify([entry])}\n`);
    const text = header + lines.join("");
    const next = `${this.file}.new`;
    try {
      writeFileSync(next, text, { mode: 0o600 });
      renameSync(next, this.file);
    } finally {
      rmSync(next, { force: true });
    }
    this.close();
    this.descriptor = openSync(this.file, "a");
    this.bytes = Buffer.byteLength(text);
    this.limit = 2 * this.bytes + slackBytes;
  }
}

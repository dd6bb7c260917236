import { setImmediate, setTimeout } from "node:timers/promises";
import { type Channel, channelOf } from "./channel.ts";

/** All that a command may use of the world outside. */
export interface Terminal {
  out: Channel;
  err: Channel;
  /** Aborts at the first Ctrl-C. */
  signal: AbortSignal;
  /** Whether there is someone to ask. */
  interactive: boolean;
  /** Results: writes lines to stdout. */
  print(lines: readonly string[]): void;
  /** Progress and problems: writes lines to stderr, above whatever is being animated. */
  tell(lines: readonly string[]): void;
  /** What is being animated, which must be wiped before anything else is written. */
  animation?: { clear(): void };
  /** The line that is typed once the prompt shows; empty at the end of input. Rejects at Ctrl-C. */
  ask(prompt: string): Promise<string>;
}

/** Throws away what was typed before a question was shown, so that it can't be taken for the answer. */
async function discardTypedAhead(): Promise<void> {
  const { stdin } = process;
  if (!stdin.isTTY) return;
  let received = true;
  const discard = (keys: Buffer): void => {
    received = true;
    // In raw mode Ctrl-C is a key, and no signal.
    if (keys.includes("\x03")) process.kill(process.pid, "SIGINT");
  };
  // Only in raw mode does the terminal hand over a line that has no Enter yet.
  stdin.setRawMode(true).on("data", discard).resume();
  while (received) {
    received = false;
    await setTimeout(20);
    // Node reads its input between timers and immediates, however late the timer was.
    await setImmediate();
  }
  stdin.off("data", discard).pause().setRawMode(false);
}

export function openTerminal(signal: AbortSignal): Terminal {
  // A reader that has gone (`| head`, a closed window) must not end an apply halfway.
  for (const stream of [process.stdout, process.stderr]) stream.on("error", () => {});

  function write(stream: NodeJS.WriteStream, lines: readonly string[]): void {
    if (lines.length === 0) return;
    terminal.animation?.clear();
    stream.write(`${lines.join("\n")}\n`);
  }

  const terminal: Terminal = {
    out: channelOf(process.stdout),
    err: channelOf(process.stderr),
    signal,
    get interactive(): boolean {
      return process.stderr.isTTY === true && process.stdin.isTTY === true;
    },
    print: (lines) => write(process.stdout, lines),
    tell: (lines) => write(process.stderr, lines),
    async ask(prompt: string): Promise<string> {
      const { createInterface } = await import("node:readline");
      await discardTypedAhead();
      signal.throwIfAborted();
      terminal.animation?.clear();
      process.stderr.write(prompt);
      // The terminal stays in its own line mode, so Ctrl-C arrives as the signal that it always is.
      const input = createInterface({ input: process.stdin, terminal: false, signal });
      const line = await new Promise<string | undefined>((resolve) => {
        input.once("line", resolve).once("close", () => resolve(undefined));
      });
      input.close();
      signal.throwIfAborted();
      if (line === undefined) process.stderr.write("\n");
      return line?.trim() ?? "";
    },
  };
  return terminal;
}

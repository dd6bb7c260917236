#!/usr/bin/env node
import { diagnosticsOf, keelyardError } from "../diagnostics/failure.ts";
import { commandFirst, commandNamed, parseCommandLine } from "./program.ts";
import { report, reportStop } from "./report.ts";
import { openTerminal } from "./terminal.ts";

const interruptedCode = 130;

const argv = process.argv.slice(2);
const interruption = new AbortController();
const terminal = openTerminal(interruption.signal);
let reported = false;

/** Reports what kept the command from a result of its own. Stdout gets one JSON object, never two. */
function stop(thrown: unknown): void {
  const flags = { json: argv.includes("--json") && !reported, sandbox: argv.includes("--sandbox") };
  reported = true;
  reportStop(commandNamed(commandFirst(argv)), flags, diagnosticsOf(thrown), terminal);
}

function listenForSignals(): void {
  let first = 0;
  const onSignal = (): void => {
    if (first === 0) {
      first = Date.now();
      if (!reported) terminal.tell(["", "Stopping once the work in hand is safe. Press Ctrl-C again to stop at once."]);
      interruption.abort();
    } else if (Date.now() - first > 300) {
      // A second signal within 300 ms is the same key press, passed on by npm or another wrapper.
      stop(interruption.signal.reason);
      process.exit(interruptedCode);
    }
  };
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, onSignal);
}

async function main(): Promise<number> {
  if (argv[0] === "__complete") {
    const { candidates } = await import("./candidates.ts");
    terminal.print(await candidates(argv.slice(1)));
    return 0;
  }
  const parsed = parseCommandLine(argv);
  if ("text" in parsed) {
    if (parsed.ok) terminal.print([parsed.text]);
    else if (!argv.includes("--json")) terminal.tell([parsed.text]);
    else throw keelyardError("usage", "a command is needed", { hint: "see `keelyard --help`" });
    return parsed.ok ? 0 : 1;
  }
  listenForSignals();
  const { command, flags, args } = parsed;
  const result = await command.run(flags as never, terminal, args);
  await report(command, flags, result, terminal);
  reported = true;
  if (!result.ok) return 1;
  await command.linger?.(result, terminal);
  return command.exitCode?.(result, flags as never) ?? 0;
}

process.on("uncaughtException", (thrown) => {
  stop(thrown);
  process.exit(1);
});

// If a promise never settles, Node exits with no message and its own exit code. Report that as a failure.
process.once("beforeExit", () => {
  if (process.exitCode !== undefined) return;
  stop(interruption.signal.reason ?? new Error("the command ended without a result"));
  process.exitCode = interruption.signal.aborted ? interruptedCode : 1;
});

void main()
  .catch((thrown: unknown) => {
    stop(thrown);
    return 1;
  })
  .then((code) => {
    process.exitCode = code === 1 && interruption.signal.aborted ? interruptedCode : code;
  });

import type { Diagnostic } from "../diagnostics/diagnostic.ts";
import { diagnosticsOf } from "../diagnostics/failure.ts";
import type { Approval, LoadOptions, WriteOptions } from "../fleet/options.ts";
import type { Fleet } from "../spec/fleet.ts";
import type { FileFlags, WriteFlags } from "./command.ts";
import { harmless } from "./harmless.ts";
import type { Display } from "./progress/display.ts";
import { tellDiagnostics } from "./report.ts";
import type { Terminal } from "./terminal.ts";
import { planView } from "./views/plan.ts";
import type { Plan } from "./views/plan-outline.ts";

export function loadOptions({ file, env, var: vars }: FileFlags): LoadOptions {
  return { file, env, vars };
}

/** Throws a `KeelyardError`. */
export async function load(flags: FileFlags): Promise<Fleet> {
  const { loadFleet } = await import("../fleet/operations/load.ts");
  return loadFleet(loadOptions(flags));
}

/** For a command that needs no fleet file. A missing file is still an error with -f, --env or --var. */
export async function loadIfPresent(flags: FileFlags): Promise<Fleet | undefined> {
  return load(flags).catch((thrown: unknown) => {
    const absent = diagnosticsOf(thrown)[0]?.code === "file-not-found";
    if (absent && (flags.file ?? flags.env ?? flags.var) === undefined) return undefined;
    throw thrown;
  });
}

/** Shows the plan before anything changes, and asks about it where there is someone to ask. */
async function consentOptions(flags: WriteFlags, terminal: Terminal, display: Display): Promise<WriteOptions> {
  const { askNames, askYes } = await import("./question.ts");
  const where = flags.sandbox ? " in the sandbox" : "";
  let onScreen = false;
  let warnings: Diagnostic[] = [];
  const begin = ({ changes }: Plan): void =>
    display.begin(`Making the changes${where}`, new Set(changes.flatMap(({ cluster }) => cluster ?? [])));

  function onPlan(plan: Plan & { diagnostics: Diagnostic[] }): void {
    warnings = plan.diagnostics;
    if (!flags.json && plan.changes.length > 0) {
      terminal.print([...planView(harmless(plan), terminal.out), ""]);
      onScreen = process.stdout.isTTY === true;
      tellDiagnostics(plan.diagnostics, terminal);
    }
    begin(plan);
  }

  async function approve(question: Approval): ReturnType<NonNullable<WriteOptions["approve"]>> {
    display.end();
    if (!onScreen && question.changes.length > 0) terminal.tell([...planView(harmless(question), terminal.err), ""]);
    tellDiagnostics(warnings, terminal);
    const { mustName } = question;
    const approved =
      mustName.length > 0 ? await askNames(harmless(question), terminal) : await askYes(`Go ahead${where}?`, terminal);
    if (approved) begin(question);
    return { approved, allowDelete: approved ? mustName : [] };
  }

  return { onPlan, ...(terminal.interactive && !flags.yes && { approve }) };
}

/** Runs `work` with progress on the screen, and with the options that the flags stand for. */
export async function withProgress<Own>(
  flags: WriteFlags,
  terminal: Terminal,
  work: (options: WriteOptions) => Promise<Own>,
): Promise<Own> {
  const { openDisplay } = await import("./progress/display.ts");
  const display = await openDisplay(terminal);
  display.begin(flags.sandbox && !flags.fromLive ? "Reading the sandbox" : "Reading what exists");
  try {
    return await work({
      only: flags.only,
      sandbox: flags.sandbox,
      yes: flags.yes,
      allowDelete: flags.allowDelete,
      frozenLock: flags.frozenLock,
      lockTimeoutMs: flags.lockTimeout,
      refresh: flags.refresh,
      trustHostKey: flags.trustHostKey,
      signal: terminal.signal,
      onEvent: display.onEvent,
      ...(await consentOptions(flags, terminal, display)),
    });
  } finally {
    display.end();
  }
}

/** Loads the fleet, and runs one of the library's operations on it. */
export async function operate<Own>(
  flags: WriteFlags,
  terminal: Terminal,
  operation: (fleet: Fleet, options: WriteOptions) => Promise<Own>,
): Promise<Own> {
  const fleet = await load(flags);
  return withProgress(flags, terminal, (options) => operation(fleet, options));
}

import { CommanderError, Command as Parser } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { type KeelyardError, keelyardError, messageOf } from "../diagnostics/failure.ts";
import { type Command, type Flag, jsonFlag } from "./command.ts";
import { commands } from "./commands.ts";
import { wrap } from "./layout.ts";

interface Invocation {
  command: Command;
  flags: { json?: boolean };
  args: string[];
}

const firstSteps: Command["examples"] = [
  ["keelyard init gke", "write a starting file"],
  ["keelyard apply --sandbox", "rehearse it, with no account and at no cost"],
  ["keelyard plan --help", "learn more of one command"],
];

const namesHelp = "NAMES is a comma list of names, brace patterns or globs: 'web,c{1..3},eu-*'.";

export function spellingsOf({ syntax }: Flag): string[] {
  return syntax.match(/(?<![\w<[])--?[a-z][-a-z]*/g) ?? [];
}

export function takesValue({ syntax }: Flag): boolean {
  return syntax.includes("<");
}

function examplesHelp(examples: Command["examples"]): string {
  const lines = examples.flatMap(([line, about]) => [...wrap(about, { width: 80 }, "  # ", "  # "), `  ${line}`]);
  return `\nExamples:\n${lines.join("\n")}`;
}

function addCommand(parent: Parser, command: Command, chosen: (invocation: Invocation) => void): void {
  const parser = parent.command(command.name.split(" ").at(-1) ?? "");
  parser.summary(command.summary).description(command.description ?? command.summary);
  for (const { syntax, about } of command.arguments ?? []) parser.argument(syntax, about);
  for (const flag of [...command.flags, jsonFlag]) {
    parser.option(flag.syntax, flag.about, (text: string, earlier: unknown) => {
      try {
        // After an unset shell variable, `--allow-delete $NAMES --sandbox` would swallow --sandbox and run for real.
        if (takesValue(flag) && /^--[a-z][-a-z]*(=|$)/.test(text))
          throw new Error(`needs a value before ${text.split("=")[0]}`);
        return flag.parse ? flag.parse(text, earlier as never) : text;
      } catch (thrown) {
        const hint = `see \`keelyard ${command.name} --help\``;
        throw keelyardError("usage", `${spellingsOf(flag).at(-1)} ${messageOf(thrown)}`, { hint });
      }
    });
  }
  const takesNames = [...command.flags, ...(command.arguments ?? [])].some(({ syntax }) => syntax.includes("NAMES"));
  parser.addHelpText("after", (takesNames ? `\n${namesHelp}\n` : "") + examplesHelp(command.examples));
  parser.action(() => chosen({ command, flags: parser.opts(), args: parser.args }));
}

/** Lets flags come before the command too, as in `keelyard --env prod plan`. */
export function commandFirst(argv: readonly string[]): string[] {
  const valued = new Set(commands.flatMap(({ flags }) => flags.filter(takesValue).flatMap(spellingsOf)));
  let start = 0;
  while (argv[start]?.startsWith("-")) start += valued.has(argv[start] ?? "") ? 2 : 1;
  const words = commandNamed(argv.slice(start))?.name.split(" ").length ?? 1;
  return [...argv.slice(start, start + words), ...argv.slice(0, start), ...argv.slice(start + words)];
}

/** The command that these words start with. */
export function commandNamed(words: readonly string[]): Command | undefined {
  return commands.find(({ name }) => name.split(" ").every((word, index) => word === words[index]));
}

function explain({ message }: CommanderError, words: readonly string[]): KeelyardError {
  const [cause = "", guess] = message.replace(/^error: /, "").split("\n");
  const help = ["keelyard", commandNamed(words)?.name, "--help"].filter(Boolean).join(" ");
  // What follows an equals sign may be a secret.
  const shown = cause.replace(/('--[^=']*)=.*'/s, "$1'").replace(/\.$/, "");
  return keelyardError("usage", shown, { hint: guess?.replace(/^\(Did(.*)\)$/, "did$1") ?? `see \`${help}\`` });
}

/** Reads the command line. Gives the text to print where it asks for help or the version. Throws a `KeelyardError`. */
export function parseCommandLine(argv: readonly string[]): Invocation | { text: string; ok: boolean } {
  let invocation: Invocation | undefined;
  let text = "";
  const collect = (part: string): void => {
    text += part;
  };
  const program = new Parser("keelyard")
    .description(manifest.description)
    .version(manifest.version, "-V, --version", "print the version")
    .helpOption("-h, --help", "print this help")
    .helpCommand("help [COMMAND]", "print a command's help")
    .enablePositionalOptions()
    .configureHelp({
      subcommandTerm: (parser) => [parser.name(), ...parser.commands.map((inner) => inner.name())].join(" "),
    })
    .configureOutput({ writeOut: collect, writeErr: collect })
    .exitOverride()
    .addHelpText("after", examplesHelp(firstSteps));
  for (const command of commands) {
    const [group = "", inner] = command.name.split(" ");
    const parent = inner ? program.command(group).summary(command.summary).helpCommand(false) : program;
    addCommand(parent, command, (chosen) => {
      invocation = chosen;
    });
  }
  const words = commandFirst(argv);
  try {
    program.parse(words, { from: "user" });
  } catch (thrown) {
    if (!(thrown instanceof CommanderError)) throw thrown;
    if (thrown.exitCode !== 0 && thrown.code !== "commander.help") throw explain(thrown, words);
    return { text: text.trimEnd(), ok: thrown.exitCode === 0 };
  }
  return invocation ?? { text, ok: false };
}

import { statSync } from "node:fs";
import { resolvePath } from "../spec/secrets.ts";
import { type Completion, type Flag, jsonFlag } from "./command.ts";
import { filesDirective } from "./commands/completion.ts";
import { commands } from "./commands.ts";
import { commandFirst, commandNamed, spellingsOf, takesValue } from "./program.ts";

type Offer = [word: string, about?: string];

const helpFlag: Flag = { syntax: "--help", about: "print this command's help" };

function valuesOf(words: readonly string[], ...spellings: string[]): string[] {
  return words.filter((_, index) => spellings.includes(words[index - 1] ?? ""));
}

/** Names from the fleet file that the command line names. Nothing, if it does not load. */
async function namesIn(words: readonly string[], kind: "cluster" | "environment"): Promise<string[]> {
  try {
    const file = resolvePath(".", valuesOf(words, "-f", "--file")[0] ?? ".");
    // A pipe would keep the shell waiting.
    if (!statSync(file).isFile() && !statSync(file).isDirectory()) return [];
    const source = await (await import("../spec/source.ts")).readSource(file);
    if (kind === "environment") return source.environments;
    const [{ resolveFleet }, { fleetFormat }] = await Promise.all([
      import("../spec/resolve.ts"),
      import("../fleet/format.ts"),
    ]);
    const [chosen] = valuesOf(words, "--env");
    const environments = chosen === undefined && source.environments.length > 0 ? source.environments : [chosen];
    const fleets = environments.map((env) => resolveFleet(source, fleetFormat, { env }).fleet);
    return [...new Set(fleets.flatMap((fleet) => [...(fleet?.clusters.keys() ?? [])]))];
  } catch {
    return [];
  }
}

async function valueOffers(kind: Completion | undefined, words: readonly string[], current: string): Promise<Offer[]> {
  if (kind === "file") return [[filesDirective]];
  const values = typeof kind === "string" ? await namesIn(words, kind) : (kind ?? []);
  // Only the last item of a comma list is being typed.
  const [kept = ""] = /^(--[^=]*=)?(.*,)?/.exec(current) ?? [];
  return values.map((value) => [kept + value]);
}

function commandOffers(typed: readonly string[]): Offer[] {
  return commands.flatMap(({ name, summary }): Offer[] => {
    const parts = name.split(" ");
    const next = parts[typed.length];
    return next !== undefined && typed.every((word, index) => word === parts[index]) ? [[next, summary]] : [];
  });
}

async function offersFor(before: readonly string[], current: string): Promise<Offer[]> {
  const words = commandFirst(before.flatMap((word) => /^(--[^=]+)=(.*)$/s.exec(word)?.slice(1) ?? word));
  const command = commandNamed(words);
  const flags = [...(command?.flags ?? commands.flatMap((any) => any.flags)), jsonFlag, helpFlag];
  const valued = (word: string | undefined): Flag | undefined =>
    flags.find((flag) => takesValue(flag) && spellingsOf(flag).includes(word ?? ""));
  const awaited = valued(/^(--[^=]+)=/.exec(current)?.[1] ?? before.at(-1));
  if (awaited) return valueOffers(awaited.complete, words, current);

  const plain = words.filter((word, index) => !word.startsWith("-") && !valued(words[index - 1]));
  if (!command) return commandOffers(plain[0] === "help" ? plain.slice(1) : plain);
  const argument = command.arguments?.[plain.length - command.name.split(" ").length];
  if (argument && !current.startsWith("-")) return valueOffers(argument.complete, words, current);
  return flags.map((flag) => [spellingsOf(flag).at(-1) ?? "", flag.about]);
}

/** What may stand for the last of these words, each with a tab and its description where it has one. */
export async function candidates(words: readonly string[]): Promise<string[]> {
  const current = words.at(-1) ?? "";
  const offers = await offersFor(words.slice(0, -1), current);
  return offers
    .filter(([word]) => word === filesDirective || word.startsWith(current))
    .map((offer) => offer.join("\t"));
}

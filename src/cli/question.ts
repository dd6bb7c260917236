import { messageOf } from "../diagnostics/failure.ts";
import { destroys } from "../engine/change.ts";
import type { Approval } from "../fleet/options.ts";
import { asPatterns, matchNames, splitNames } from "../spec/names.ts";
import { wrap } from "./layout.ts";
import type { Terminal } from "./terminal.ts";

const attempts = 3;

export async function askYes(question: string, terminal: Terminal): Promise<boolean> {
  return /^y(es)?$/i.test(await terminal.ask(`${question} [y/N] `));
}

/** Only names and brace patterns count. A glob could match a name that the user has not read. */
function namedIn(answer: string, wanted: readonly string[]): string[] {
  const items = splitNames(answer.replace(/['"]/g, "").replace(/\s+/g, ","));
  return wanted.filter(matchNames(items.filter((item) => !/[*?[]/.test(item))));
}

/** Asks the user to type each name. "Yes" is not accepted. */
export async function askNames({ mustName: names, changes }: Approval, terminal: Terminal): Promise<boolean> {
  const { err } = terminal;
  const list = (some: readonly string[]): string[] => wrap(asPatterns(some).join(", "), err, "  ");
  const onlyUpdates = !changes.some((change) => destroys(change) && names.includes(change.guard ?? ""));
  const warning = onlyUpdates
    ? "This takes a safeguard away from the following:"
    : "This deletes or replaces the following, with all the data in them:";
  const heading = err.paint("red", warning);
  terminal.tell([...wrap(heading, err), ...list(names)]);
  let missing = [...names];
  for (let misses = 0; misses < attempts; ) {
    const answer = await terminal.ask(
      `Type ${missing.length > 1 ? "the names" : "the name"} to go on, or nothing to stop: `,
    );
    if (answer === "" || (/^no?$/i.test(answer) && !missing.includes(answer))) return false;
    const before = missing.length;
    try {
      const named = new Set(namedIn(answer, missing));
      missing = missing.filter((name) => !named.has(name));
    } catch (thrown) {
      terminal.tell(wrap(messageOf(thrown), err));
    }
    if (missing.length === 0) return true;
    if (missing.length === before) misses++;
    if (misses < attempts) terminal.tell(["Still to be named:", ...list(missing)]);
  }
  return false;
}

import type { RunFlags } from "../command.ts";
import { harmless } from "../harmless.ts";

/** One word for a POSIX shell, and for fish. */
export function quoted(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;
}

/** A command to suggest, for the same file, environment, clusters and mode as this one. */
export function nextCommand(words: string, { file, env, var: vars = {}, only, sandbox }: RunFlags): string {
  const flags = [
    ...(file === undefined ? [] : ["-f", file]),
    ...(env === undefined ? [] : ["--env", env]),
    ...Object.entries(vars).flatMap(([name, value]) => ["--var", `${name}=${value}`]),
    ...(only ? ["--only", only.join(",")] : []),
    ...(sandbox ? ["--sandbox"] : []),
  ];
  return harmless(["keelyard", words, ...flags.map(quoted)].join(" "));
}

import { apply, destroy, KeelyardError, loadFleet, plan, status } from "../../src/index.ts";
import type { Json } from "../support/sandbox.ts";

/** What a user asked for. */
export interface Command {
  verb: "apply" | "destroy" | "plan" | "status";
  yes?: boolean;
  allowDelete?: string[];
  only?: string;
  replace?: string;
}

export function argumentsOf({ verb, yes, allowDelete = [], only, replace }: Command): string[] {
  return [
    verb,
    ...(yes ? ["--yes"] : []),
    ...(allowDelete.length > 0 ? ["--allow-delete", allowDelete.join(",")] : []),
    ...(only ? ["--only", only] : []),
    ...(replace ? ["--replace", replace] : []),
  ];
}

/** Gives what the command line would print with `--json`, without the cost of a process. */
export async function callLibrary(file: string, { verb, yes, allowDelete, only, replace }: Command, more: Json) {
  const options = { yes, allowDelete, only: only && [only], replace: replace && [replace], ...more };
  try {
    const result = await { apply, destroy, plan, status }[verb](await loadFleet({ file }), options);
    return JSON.parse(JSON.stringify(result));
  } catch (thrown) {
    if (!(thrown instanceof KeelyardError)) throw thrown;
    return { ok: false, diagnostics: thrown.diagnostics };
  }
}

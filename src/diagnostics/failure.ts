import { type Details, type Diagnostic, error } from "./diagnostic.ts";

/** Stops a piece of work for reasons that the user can act on. Operations turn it back into diagnostics. */
export class KeelyardError extends Error {
  readonly diagnostics: Diagnostic[];

  constructor(diagnostics: Diagnostic | Diagnostic[]) {
    const list = [diagnostics].flat();
    super(list.map((diagnostic) => diagnostic.message).join("\n"));
    this.name = "KeelyardError";
    this.diagnostics = list;
  }
}

/** A `KeelyardError` with one error. */
export function keelyardError(code: Diagnostic["code"], message: string, details?: Details): KeelyardError {
  return new KeelyardError(error(code, message, details));
}

export function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : String(thrown);
}

/** The `code` of a Node.js system error, such as `ENOENT`. */
export function errnoOf(thrown: unknown): string | undefined {
  return thrown instanceof Error && "code" in thrown && typeof thrown.code === "string" ? thrown.code : undefined;
}

export function interrupted(): Diagnostic {
  return error("interrupted", "the run was interrupted", { hint: "run the same command again to finish the job" });
}

/** Describes anything thrown, without a stack trace. */
export function diagnosticsOf(thrown: unknown): Diagnostic[] {
  if (thrown instanceof KeelyardError) return thrown.diagnostics;
  if (thrown instanceof Error && thrown.name === "AbortError") return [interrupted()];
  switch (errnoOf(thrown)) {
    case "ENOSPC":
    case "EDQUOT":
      return [error("disk-full", messageOf(thrown), { hint: "free some space, then run the same command again" })];
    case "EACCES":
    case "EPERM":
    case "EROFS":
      return [error("file-not-accessible", messageOf(thrown), { hint: "check the owner and mode of that path" })];
    default:
      return [error("unexpected", messageOf(thrown), { hint: "this may be a fault in Keelyard: please report it" })];
  }
}

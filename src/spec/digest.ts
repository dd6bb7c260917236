import { createHash } from "node:crypto";
import { sortedJson } from "./json.ts";

/** SHA-256, in hexadecimal. */
export function digestOf(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** The same for any order of keys. */
export function digestOfData(value: unknown): string {
  return digestOf(sortedJson(value));
}

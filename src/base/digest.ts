import { createHash } from "node:crypto";
import { isMap } from "./json.ts";

/** SHA-256, in hexadecimal. */
export function digestOf(content: string | Uint8Array): string {
  return createHash("sha256").update(content).digest("hex");
}

/** JSON that does not depend on the order of keys. Digests of it are stored, so it must never change. */
function sortedJson(value: unknown): string {
  return JSON.stringify(value, (_, inner) =>
    isMap(inner) ? Object.fromEntries(Object.entries(inner).sort(([a], [b]) => (a < b ? -1 : 1))) : inner,
  );
}

/** The same for any order of keys. */
export function digestOfData(value: unknown): string {
  return digestOf(sortedJson(value));
}

import { stripVTControlCharacters } from "node:util";

/** What can move the cursor, command the terminal or reverse the reading order. */
const controls = /(?![\t\n])[\p{Cc}\p{Bidi_Control}]/gu;

function harmlessText(text: string): string {
  return stripVTControlCharacters(text).replace(/\r+\n/g, "\n").replace(controls, "\uFFFD");
}

/** A copy of plain data whose text is safe to print. That text may come from servers, charts and files. */
export function harmless<Value>(value: Value): Value {
  if (typeof value === "string") return harmlessText(value) as Value;
  if (Array.isArray(value)) return value.map(harmless) as Value;
  if (typeof value !== "object" || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [harmlessText(key), harmless(child)])) as Value;
}

/** JSON that loses nothing and is safe to print: `JSON.stringify` alone leaves C1 and bidi controls as they are. */
export function harmlessJson(value: unknown): string {
  return JSON.stringify(value, null, 2).replace(
    controls,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
  );
}

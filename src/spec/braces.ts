import { figure } from "../base/numbers.ts";
import { error } from "../diagnostics/diagnostic.ts";
import { KeelyardError } from "../diagnostics/failure.ts";
import { limits } from "./limits.ts";

/** Cuts at the commas that are outside braces. */
export function splitOutsideBraces(text: string): string[] {
  const parts: string[] = [];
  let depth = 0;
  let start = 0;
  for (let index = 0; index < text.length; index++) {
    if (text[index] === "{") depth++;
    else if (text[index] === "}") depth--;
    else if (text[index] === "," && depth <= 0) {
      parts.push(text.slice(start, index));
      start = index + 1;
    }
  }
  return [...parts, text.slice(start)];
}

export function isPattern(text: string): boolean {
  return /[{}]/.test(text);
}

function closingBrace(text: string, open: number): number {
  for (let index = open, depth = 0; index < text.length; index++) {
    if (text[index] === "{") depth++;
    else if (text[index] === "}" && --depth === 0) return index;
  }
  return -1;
}

/** Expands `c{1..63}`, `c{01..12}`, `{a..f}`, `{0..20..5}` and `{eu,us}` as a shell does. Throws a `KeelyardError`. */
export function expandBraces(pattern: string): string[] {
  if (!isPattern(pattern)) return [pattern];

  function malformed(cause: string): never {
    const hint = "write a range as c{1..3} and a choice as {eu,us}-web";
    throw new KeelyardError(error("pattern-invalid", `the pattern ${pattern} ${cause}`, { hint }));
  }

  function bound(count: number): void {
    if (count <= limits.clusters) return;
    const message = `the pattern ${pattern} yields more than ${figure(limits.clusters)} names`;
    throw new KeelyardError(error("limit-exceeded", message, { hint: "narrow it, or split the fleet" }));
  }

  function sequence(body: string): string[] {
    const match = /^(?:(\d+)\.\.(\d+)|([a-z])\.\.([a-z]))(?:\.\.-?(\d+))?$/.exec(body.replaceAll(" ", ""));
    if (!match) malformed(`has {${body}}, which is neither a range nor a choice`);
    const [, low = "", high = "", lowLetter, highLetter, stride] = match;
    const from = BigInt(lowLetter?.charCodeAt(0) ?? low);
    const to = BigInt(highLetter?.charCodeAt(0) ?? high);
    const step = (BigInt(stride ?? 1) || 1n) * (to < from ? -1n : 1n);
    const length = Number((to - from) / step) + 1;
    bound(length);
    const width = /^0\d/.test(low) || /^0\d/.test(high) ? Math.max(low.length, high.length) : 0;
    return Array.from({ length }, (_, index) => {
      const value = from + BigInt(index) * step;
      return lowLetter ? String.fromCharCode(Number(value)) : String(value).padStart(width, "0");
    });
  }

  function choices(body: string): string[] {
    const parts = splitOutsideBraces(body);
    if (parts.length === 1) return sequence(body);
    const all: string[] = [];
    for (const part of parts) bound(all.push(...expand(part.trim())));
    return all;
  }

  function expand(text: string): string[] {
    const open = text.search(/[{}]/);
    if (open === -1) return [text];
    const close = text[open] === "{" ? closingBrace(text, open) : -1;
    if (close === -1) malformed("has a brace without its partner");
    const middles = choices(text.slice(open + 1, close));
    const tails = expand(text.slice(close + 1));
    bound(middles.length * tails.length);
    return middles.flatMap((middle) => tails.map((tail) => text.slice(0, open) + middle + tail));
  }

  if (pattern.length > limits.patternLength) {
    const message = `a pattern may have ${figure(limits.patternLength)} characters, and this has ${figure(pattern.length)}`;
    throw new KeelyardError(error("limit-exceeded", message, { hint: "split it into several" }));
  }
  return expand(pattern);
}

import { distance } from "fastest-levenshtein";
import picomatch from "picomatch";
import { expandBraces, splitOutsideBraces } from "./braces.ts";

/** The items of a NAMES list, such as `a,{eu,us}-*`. */
export function splitNames(text: string): string[] {
  return splitOutsideBraces(text)
    .map((item) => item.trim())
    .filter((item) => item !== "");
}

/**
 * Tests a name against names, brace patterns and globs. A glob stops at `/`, so `prod-*` does not match
 * `prod-1/spot`, but `*` alone matches everything. Throws a `KeelyardError` for a malformed pattern.
 */
export function matchNames(patterns: readonly string[]): (name: string) => boolean {
  const items = new Set(patterns.flatMap(splitNames).flatMap(expandBraces));
  if (items.has("*")) return () => true;
  const globs = [...items]
    .filter((item) => /[*?[]/.test(item))
    .map((glob) => picomatch(glob, { dot: true, nobrace: true, noextglob: true, nonegate: true, posix: true }));
  return (name) => items.has(name) || globs.some((matches) => matches(name));
}

function digitsEnd(text: string, start: number): number {
  let end = start;
  while (text.charCodeAt(end) >= 48 && text.charCodeAt(end) <= 57) end++;
  return end;
}

/** Natural order, the same in every locale: `c2` comes before `c10`. */
export function compareNames(a: string, b: string): number {
  let i = 0;
  let j = 0;
  while (i < a.length && j < b.length) {
    const endA = digitsEnd(a, i);
    const endB = digitsEnd(b, j);
    const numeric = endA > i && endB > j;
    const order = numeric ? Number(a.slice(i, endA)) - Number(b.slice(j, endB)) : a.charCodeAt(i) - b.charCodeAt(j);
    if (order) return order;
    i = numeric ? endA : i + 1;
    j = numeric ? endB : j + 1;
  }
  return a.length - i - (b.length - j) || Number(a > b) - Number(a < b);
}

function normalized(word: string): string {
  return word.toLowerCase().replace(/[-_\s]/g, "");
}

/** Infinite if they are not alike. A word that only starts or ends the other ranks after every typo. */
function editsBetween(word: string, candidate: string): number {
  const edits = distance(word, candidate);
  // Two letters swapped are one slip, though they are two edits.
  if (edits === 2 && [...word].sort().join("") === [...candidate].sort().join("")) return 1;
  if (edits <= Math.max(1, Math.floor(Math.min(word.length, candidate.length) / 3))) return edits;
  const [short, long] = word.length < candidate.length ? [word, candidate] : [candidate, word];
  return short.length >= 4 && (long.startsWith(short) || long.endsWith(short)) ? 100 + edits : Number.POSITIVE_INFINITY;
}

/** The candidate that `word` was most likely meant to be, if any is close. */
export function suggest(word: string, candidates: Iterable<string>): string | undefined {
  const wanted = normalized(word.slice(0, 200));
  let best: string | undefined;
  let least = Number.POSITIVE_INFINITY;
  for (const candidate of candidates) {
    const edits = editsBetween(wanted, normalized(candidate));
    if (edits >= least) continue;
    best = candidate;
    least = edits;
  }
  return best;
}

/** `a`, `a and b`, `a, b and c`, or `a, b, c and 60 more`. */
export function listNames(names: readonly string[], most = 3, conjunction = "and"): string {
  const shown = names.length > most + 1 ? [...names.slice(0, most), `${names.length - most} more`] : names;
  return shown.length > 1 ? `${shown.slice(0, -1).join(", ")} ${conjunction} ${shown.at(-1)}` : shown.join("");
}

/** A hint for a name that is none of the candidates. */
export function hintAmong(word: string, candidates: readonly string[]): string {
  const meant = suggest(word, candidates);
  return meant ? `did you mean ${meant}?` : `use ${listNames(candidates, 30, "or")}`;
}

/** Replaces a cluster's name wherever it is a whole word, so that the texts of two clusters can be compared. */
export function withoutName(text: string, name: string | undefined, mark = "\0"): string {
  if (name === undefined || !text.includes(name)) return text;
  const isWordAt = (index: number): boolean => /[a-z0-9]/i.test(text[index] ?? "");
  return text.replaceAll(name, (_, at: number) => (isWordAt(at - 1) || isWordAt(at + name.length) ? name : mark));
}

import stringWidth from "string-width";
import { asPatterns } from "../spec/names.ts";
import type { Channel } from "./channel.ts";

/** The columns that text takes in a terminal. Plain ASCII, which is nearly all text, needs no look-up. */
export function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}

function pad(text: string, width: number): string {
  return text + " ".repeat(Math.max(0, width - widthOf(text)));
}

/** For text without colour. */
export function clip(text: string, width: number): string {
  if (widthOf(text) <= width) return text;
  let kept = "";
  for (const character of text) {
    if (widthOf(kept + character) >= width) break;
    kept += character;
  }
  return `${kept}…`;
}

/** `c{1..63}`, or the first few patterns of a long list. */
export function brief(names: Iterable<string>, most = 6): string {
  const patterns = asPatterns(names);
  return (patterns.length > most ? [...patterns.slice(0, most), "…"] : patterns).join(", ");
}

/** `1:05` or `2:01:05`. */
export function clock(milliseconds: number): string {
  const seconds = Math.floor(milliseconds / 1000);
  const minutes = Math.floor(seconds / 60) % 60;
  const hours = Math.floor(seconds / 3600);
  const two = (amount: number): string => String(amount).padStart(2, "0");
  return `${hours > 0 ? `${hours}:${two(minutes)}` : minutes}:${two(seconds % 60)}`;
}

/** Breaks text between words. A command in backticks stays whole, so that it can be copied. */
export function wrap(
  text: string,
  { width }: Pick<Channel, "width">,
  first = "",
  rest = " ".repeat(widthOf(first)),
): string[] {
  const lines: string[] = [];
  for (const paragraph of text.split("\n")) {
    let line = lines.length === 0 ? first : rest;
    let used = false;
    for (const word of paragraph.match(/\s*(?:`[^`]*`|\S)+/g) ?? []) {
      if (used && widthOf(line + word) > width) {
        lines.push(line);
        line = rest + word.trimStart();
      } else line += word;
      used = true;
    }
    lines.push(line.trimEnd());
  }
  return lines;
}

/** Aligns columns, to the right for those in `right`. The last column wraps, or goes below where there is no room. */
export function table(
  rows: readonly (readonly string[])[],
  out: Pick<Channel, "width">,
  { indent = "", right = [] }: { indent?: string; right?: readonly number[] } = {},
): string[] {
  const widths = (rows[0] ?? []).map((_, column) =>
    rows.reduce((widest, row) => Math.max(widest, widthOf(row[column] ?? "")), 0),
  );
  const fit = (cell: string, column: number): string =>
    right.includes(column) ? pad("", (widths[column] ?? 0) - widthOf(cell)) + cell : pad(cell, widths[column] ?? 0);
  return rows.flatMap((row) => {
    const cells = row.map(fit);
    const last = cells.pop()?.trimEnd() ?? "";
    const start = indent + cells.map((cell) => `${cell}  `).join("");
    const room = out.width - widthOf(start);
    const fits = room >= Math.min(20, widthOf(last)) && last.split(" ").every((word) => widthOf(word) <= room);
    if (fits || last === "") return wrap(last, out, start);
    return [start.trimEnd(), ...wrap(last, out, `${indent}    `)];
  });
}

/** Joins blocks of lines with an empty line between each two. */
export function paragraphs(...blocks: readonly (readonly string[])[]): string[] {
  return blocks.filter((block) => block.length > 0).flatMap((block, index) => (index === 0 ? block : ["", ...block]));
}

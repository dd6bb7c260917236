import { groupBy } from "../../base/collections.ts";
import type { Diagnostic } from "../../diagnostics/diagnostic.ts";
import { anonymous } from "../../spec/likeness.ts";
import type { Channel, Style } from "../channel.ts";
import { brief, count, wrap } from "../layout.ts";

const mostShown = 50;

/** The source line with its underline. A long line is cut around the place. */
function excerptView({ excerpt, line, column = 1 }: Diagnostic, style: Style, err: Channel): string[] {
  if (!excerpt) return [];
  const gutter = (label: string): string => err.paint("dim", `${label.padStart(String(line).length)} |`);
  const room = Math.min(err.width, 160) - String(line).length - 3;
  const text = excerpt.text.replaceAll("\t", " ");
  const start = Math.max(0, Math.min(column - 1 - 20, text.length - room));
  const cut = text.slice(start, start + room);
  const shown = (start > 0 ? "…" : "") + cut.slice(start > 0 ? 1 : 0, start + room < text.length ? -1 : undefined);
  const offset = column - 1 - start;
  const underline = err.paint(style, "^".repeat(Math.max(1, Math.min(excerpt.length, room - offset))));
  return [
    gutter(""),
    `${gutter(String(line))} ${shown}${start + room < text.length ? "…" : ""}`,
    `${gutter("")} ${" ".repeat(offset)}${underline}`,
  ];
}

function placeOf({ file, line, column, path, environment, cluster, message }: Diagnostic): string {
  const unnamed = cluster !== undefined && anonymous(message, cluster) === message ? `cluster ${cluster}` : undefined;
  const position = file === undefined ? undefined : [file, line, column].filter(Boolean).join(":");
  return [position ?? path ?? unnamed, environment && `environment ${environment}`].filter(Boolean).join(", ");
}

function diagnosticView(diagnostic: Diagnostic, err: Channel): string[] {
  const { severity, code, message, notes = [], hint, line } = diagnostic;
  const style = severity === "error" ? "red" : "yellow";
  const margin = " ".repeat(String(line ?? "00").length);
  const place = placeOf(diagnostic);
  const heading = `${err.paint("bold", err.paint(style, `${severity}[${code}]`))}: ${message}`;
  return [
    ...wrap(heading, err, "", `${margin}  `),
    ...(place ? [`${margin}${err.paint("dim", "-->")} ${place}`] : []),
    ...excerptView(diagnostic, style, err),
    ...[...notes, ...(hint ? [hint] : [])].flatMap((note) => wrap(note, err, `${margin} ${err.paint("dim", "=")} `)),
    "",
  ];
}

/** One outage fails every cluster in the same words. */
function foldRepeats(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const groups = groupBy(diagnostics, ({ cluster, ...rest }) => anonymous(JSON.stringify(rest), cluster));
  return groups.map(([first, ...others]) => {
    const clusters = new Set([first, ...others].flatMap(({ cluster }) => cluster ?? []));
    if (clusters.size < 2) return first;
    return { ...first, notes: [...(first.notes ?? []), `in ${count(clusters.size, "cluster")}: ${brief(clusters)}`] };
  });
}

/** Warnings first, so that the errors are what stays on the screen. Each ends with an empty line. */
export function diagnosticsView(diagnostics: readonly Diagnostic[], err: Channel): string[] {
  const folded = foldRepeats(diagnostics);
  return (["warning", "error"] as const).flatMap((severity) => {
    const own = folded.filter((diagnostic) => diagnostic.severity === severity);
    const more = own.length - mostShown;
    return [
      ...own.slice(0, mostShown).flatMap((diagnostic) => diagnosticView(diagnostic, err)),
      ...(more > 0 ? [`${count(more, `more ${severity}`)}; --json lists them all`, ""] : []),
    ];
  });
}

/** `2 errors and 1 warning`, or nothing. */
export function tally(diagnostics: readonly Diagnostic[]): string {
  return (["error", "warning"] as const)
    .map((severity) => [diagnostics.filter((one) => one.severity === severity).length, severity] as const)
    .filter(([amount]) => amount > 0)
    .map(([amount, severity]) => count(amount, severity))
    .join(" and ");
}

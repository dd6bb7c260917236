import { groupBy } from "../../base/collections.ts";
import { counted } from "../../base/numbers.ts";
import type { Diagnostic } from "../../diagnostics/diagnostic.ts";
import { withoutName } from "../../spec/names.ts";
import type { Channel, Style } from "../channel.ts";
import { brief, widthOf, wrap } from "../layout.ts";

const mostShown = 50;

/** The source line with its underline. A long line is cut around the place. */
function excerptView({ excerpt, line, column = 1 }: Diagnostic, style: Style, err: Channel): string[] {
  if (!excerpt) return [];
  const gutter = (label: string): string => err.paint("dim", `${label.padStart(String(line).length)} |`);
  const room = Math.min(err.width, 160) - String(line).length - 3;
  const text = excerpt.text.replaceAll("\t", " ");
  const start = Math.max(0, Math.min(column - 1 - 20, text.length - room));
  const isCutBefore = start > 0;
  const isCutAfter = start + room < text.length;
  const middle = text.slice(start + Number(isCutBefore), start + room - Number(isCutAfter));
  const shown = `${isCutBefore ? "…" : ""}${middle}${isCutAfter ? "…" : ""}`;
  const offset = column - 1 - start;
  const indent = " ".repeat(widthOf(shown.slice(0, offset).padEnd(offset)));
  const underline = "^".repeat(Math.max(1, widthOf(shown.slice(offset, offset + excerpt.length))));
  return [gutter(""), `${gutter(String(line))} ${shown}`, `${gutter("")} ${indent}${err.paint(style, underline)}`];
}

function locationOf({ file, line, column, path, environment, cluster, message }: Diagnostic): string {
  const unnamed = cluster !== undefined && withoutName(message, cluster) === message ? `cluster ${cluster}` : undefined;
  const position = file === undefined ? undefined : [file, line, column].filter(Boolean).join(":");
  return [position ?? path ?? unnamed, environment && `environment ${environment}`].filter(Boolean).join(", ");
}

function diagnosticView(diagnostic: Diagnostic, err: Channel): string[] {
  const { severity, code, message, notes = [], hint, line } = diagnostic;
  const style = severity === "error" ? "red" : "yellow";
  const margin = " ".repeat(String(line ?? "00").length);
  const location = locationOf(diagnostic);
  const heading = `${err.paint("bold", err.paint(style, `${severity}[${code}]`))}: ${message}`;
  return [
    ...wrap(heading, err, "", `${margin}  `),
    ...(location ? [`${margin}${err.paint("dim", "-->")} ${location}`] : []),
    ...excerptView(diagnostic, style, err),
    ...[...notes, ...(hint ? [hint] : [])].flatMap((note) => wrap(note, err, `${margin} ${err.paint("dim", "=")} `)),
    "",
  ];
}

/** One outage fails every cluster in the same words. */
function foldRepeats(diagnostics: readonly Diagnostic[]): Diagnostic[] {
  const groups = groupBy(diagnostics, ({ cluster, ...rest }) => withoutName(JSON.stringify(rest), cluster));
  return groups.map(([first, ...others]) => {
    const clusters = new Set([first, ...others].flatMap(({ cluster }) => cluster ?? []));
    if (clusters.size < 2) return first;
    return { ...first, notes: [...(first.notes ?? []), `in ${counted(clusters.size, "cluster")}: ${brief(clusters)}`] };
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
      ...(more > 0 ? [`${counted(more, `more ${severity}`)}; --json lists them all`, ""] : []),
    ];
  });
}

/** `2 errors and 1 warning`, or nothing. */
export function tally(diagnostics: readonly Diagnostic[]): string {
  return (["error", "warning"] as const)
    .flatMap((severity) => {
      const amount = diagnostics.filter((one) => one.severity === severity).length;
      return amount > 0 ? counted(amount, severity) : [];
    })
    .join(" and ");
}

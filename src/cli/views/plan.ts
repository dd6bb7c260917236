import { counted } from "../../base/numbers.ts";
import type { Action, FieldChange } from "../../engine/change.ts";
import type { Channel, Style } from "../channel.ts";
import { brief, clip, paragraphs, table, wrap } from "../layout.ts";
import { altersShared, type Line, outlineOf, type Plan, type Section, titleOf, totalsOf } from "./plan-outline.ts";

const marks: Record<Action, [sign: string, style: Style]> = {
  create: ["+", "green"],
  update: ["~", "yellow"],
  replace: ["!", "magenta"],
  delete: ["-", "red"],
  release: ["/", "cyan"],
};

/** A plan never shortens a list of names, since the user approves each one. */
const all = Number.POSITIVE_INFINITY;

function valueText(value: unknown): string {
  return value === undefined || value === null ? "(none)" : clip(JSON.stringify(value), 200);
}

function fieldView({ path, before, after, forcesReplacement }: FieldChange, out: Channel): string[] {
  const values = before === undefined && after === undefined ? "" : `: ${valueText(before)} -> ${valueText(after)}`;
  const forces = forcesReplacement ? ` ${out.paint("magenta", "(forces replacement)")}` : "";
  return wrap(path + values + forces, out, "      ", "        ");
}

function lineView({ change, names }: Line, out: Channel): string[] {
  const { action, type, fields = [], reason, drift, guard } = change;
  const [sign, style] = marks[action];
  const forcing = (field: FieldChange): number => Number(field.forcesReplacement ?? false);
  return [
    ...wrap(`${type} ${brief(names, all)}`, out, `  ${out.paint(style, `${sign} ${action}`)} `, "      "),
    ...(drift ? [`      ${out.paint("cyan", "drift:")} this undoes a change made outside Keelyard`] : []),
    ...(guard && action === "update" ? [`      ${out.paint("red", "needs a name:")} it takes a safeguard away`] : []),
    ...(reason ? wrap(reason, out, "      ") : []),
    ...fields.toSorted((a, b) => forcing(b) - forcing(a)).flatMap((field) => fieldView(field, out)),
  ];
}

function sectionView(section: Section, out: Channel): string[] {
  const members = section.clusters.length > 1 ? ` (${brief(section.clusters, all)})` : "";
  return [
    ...wrap(out.paint("bold", titleOf(section)) + members, out, "", "    "),
    ...section.lines.flatMap((line) => lineView(line, out)),
  ];
}

export function wavesView(plan: Plan, out: Channel): string[] {
  if (!plan.waves?.length) return [];
  const rows = plan.waves.map((wave, index) => [`${index + 1}.`, brief(wave, all)]);
  const reach = "A change to what clusters share reaches them all at once, whatever their wave.";
  return [
    out.paint("bold", "Waves"),
    ...table(rows, out, { indent: "  " }),
    ...(altersShared(plan) ? wrap(reach, out, "  ") : []),
  ];
}

export function planSummary({ changes, kept }: Plan): string {
  if (changes.length === 0) return kept ? "Nothing can go yet: what is left is in use." : "No changes.";
  const clusters = new Set(changes.flatMap(({ cluster }) => cluster ?? [])).size;
  return `Plan: ${totalsOf(changes)}${clusters > 0 ? `, in ${counted(clusters, "cluster")}` : ""}.`;
}

export function changesView(plan: Plan, out: Channel): string[] {
  return paragraphs(...outlineOf(plan.changes).map((section) => sectionView(section, out)));
}

export function planView(plan: Plan, out: Channel): string[] {
  return paragraphs(changesView(plan, out), wavesView(plan, out), wrap(out.paint("bold", planSummary(plan)), out));
}

import { groupBy } from "../../base/collections.ts";
import { counted } from "../../base/numbers.ts";
import type { ClusterStatus } from "../../engine/status.ts";
import type { StatusResult } from "../../fleet/results.ts";
import { asPatterns, withoutName } from "../../spec/names.ts";
import type { Channel, Style } from "../channel.ts";
import { paragraphs, table, widthOf } from "../layout.ts";

const styles: Record<ClusterStatus["state"], Style> = {
  ready: "green",
  partial: "yellow",
  failed: "red",
  absent: "dim",
};

/** Up to this many clusters each have a row and outputs of their own. */
const few = 8;

/** A value is never broken, since most are commands and links to copy. */
function outputsView(title: string, outputs: Record<string, string>, out: Channel): string[] {
  const entries = Object.entries(outputs);
  if (entries.length === 0) return [];
  return [
    title,
    ...entries.flatMap(([name, value]) => {
      const label = `  ${out.paint("dim", `${name}:`)}`;
      const fits = !value.includes("\n") && widthOf(name + value) + 4 <= out.width;
      return fits ? [`${label} ${value}`] : [label, ...value.split("\n").map((line) => `    ${line}`)];
    }),
  ];
}

function rowsView(clusters: readonly ClusterStatus[], out: Channel): string[] {
  const likeness = ({ name, platform, state, version, detail = "" }: ClusterStatus): string =>
    clusters.length <= few ? name : JSON.stringify([platform, state, version, withoutName(detail, name)]);
  const rows = groupBy(clusters, likeness).flatMap((like) => {
    const [{ platform, state, version = "-", detail = "" }] = like;
    const patterns = asPatterns(like.map(({ name }) => name));
    return patterns.map((names) => [names, platform, out.paint(styles[state], state), version, detail]);
  });
  const heading = ["CLUSTER", "PLATFORM", "STATE", "VERSION", ""].map((cell) => out.paint("dim", cell));
  return table([heading, ...rows], out);
}

function clusterOutputs(clusters: readonly ClusterStatus[], out: Channel): string[][] {
  const likeness = ({ name, platform, outputs }: ClusterStatus): string =>
    clusters.length <= few ? name : JSON.stringify([platform, Object.keys(outputs)]);
  return groupBy(clusters, likeness).map(([first, ...others]) => {
    const more = others.length > 0 ? ` (and ${others.length} more; see each with --only NAME or --json)` : "";
    return outputsView(out.paint("bold", first.name) + more, first.outputs, out);
  });
}

export function statusView({ ok, clusters, shared, sandbox }: StatusResult, out: Channel): string[] {
  if (clusters.length === 0 && !ok) return [];
  const states = groupBy(clusters, ({ state }) => state).map((like) => `${like.length} ${like[0].state}`);
  const total = `${counted(clusters.length, "cluster")}${sandbox ? " in the sandbox" : ""}`;
  return paragraphs(
    clusters.length > 0 ? rowsView(clusters, out) : [],
    ...clusterOutputs(clusters, out),
    ...shared.map(({ kind, name, outputs }) => outputsView(out.paint("bold", `${kind} ${name}`), outputs, out)),
    [out.paint("bold", `${[total, states.join(", ")].filter(Boolean).join(": ")}.`)],
  );
}

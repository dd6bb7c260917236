import { groupBy } from "../../base/collections.ts";
import { counted } from "../../base/numbers.ts";
import type { FleetEvent } from "../../engine/events.ts";
import { compareNames, withoutName } from "../../spec/names.ts";
import type { Channel, Style } from "../channel.ts";
import { brief, clip, clock } from "../layout.ts";

/** `idle`: all its steps so far are done, and whether more follow is not known yet. */
type Phase = "waiting" | "working" | "idle" | "done" | "failed" | "blocked";

export interface Progress {
  phase: Phase;
  /** The steps under way, oldest first. */
  steps: string[];
  began?: number;
  ended?: number;
}

/** Where a run stands, from its events. */
export class Tracker {
  title = "";
  stepsDone = 0;
  readonly clusters = new Map<string, Progress>();
  /** The work that belongs to no one cluster. */
  readonly shared: Progress = { phase: "waiting", steps: [] };

  expect(cluster: string): Progress {
    const progress = this.clusters.get(cluster) ?? { phase: "waiting", steps: [] };
    this.clusters.set(cluster, progress);
    return progress;
  }

  count(wanted: Phase): number {
    return [...this.clusters.values()].filter(({ phase }) => phase === wanted).length;
  }

  take(event: FleetEvent, now: number): void {
    if (event.kind === "pass") {
      this.title = event.title;
      for (const cluster of event.clusters) this.expect(cluster);
    } else if (event.kind === "cluster") {
      Object.assign(this.expect(event.cluster), { phase: event.state, steps: [], ended: now });
    } else if (event.kind === "step") {
      this.#takeStep(event, now);
    }
  }

  #takeStep({ cluster, step, state }: FleetEvent & { kind: "step" }, now: number): void {
    const progress = cluster === undefined ? this.shared : this.expect(cluster);
    progress.steps = progress.steps.filter((other) => other !== step);
    progress.began ??= now;
    if (state === "started") {
      progress.steps.push(step);
      progress.phase = "working";
      progress.ended = undefined;
    } else if (state === "failed" || (progress.steps.length === 0 && progress.phase !== "failed")) {
      progress.phase = state === "failed" ? "failed" : "idle";
      progress.ended = now;
    }
    if (state === "done") this.stepsDone++;
  }
}

type Row = [name: string, progress: Progress];

const spinner = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

const looks: Record<Phase, [sign: string, style: Style, word: string]> = {
  waiting: ["·", "dim", "waiting"],
  working: ["", "cyan", "working"],
  idle: ["○", "green", "waiting"],
  done: ["✓", "green", "done"],
  failed: ["✗", "red", "failed"],
  blocked: ["-", "yellow", "not tried"],
};

function signOf(phase: Phase, now: number, err: Channel): string {
  const [sign, style] = looks[phase];
  return err.paint(style, sign || spinner.charAt(Math.floor(now / 125) % spinner.length));
}

function doing({ phase, steps }: Progress): string {
  const more = steps.length > 1 ? ` (+${steps.length - 1})` : "";
  return steps[0] === undefined ? looks[phase][2] : steps[0] + more;
}

/** `Wave 2: 12 done, 50 working, 1 failed; 25 steps done`. */
export function headline(tracker: Tracker): string {
  const phases = (["done", "working", "failed"] as const)
    .filter((phase) => tracker.clusters.size > 1 && tracker.count(phase) > 0)
    .map((phase) => `${tracker.count(phase)} ${phase}`);
  const steps = tracker.stepsDone > 0 ? `${counted(tracker.stepsDone, "step")} done` : "";
  return [tracker.title, [phases.join(", "), steps].filter(Boolean).join("; ")].filter(Boolean).join(": ");
}

function rowEach(rows: readonly Row[], now: number, err: Channel): string[] {
  const nameWidth = Math.min(Math.floor(err.width / 3), Math.max(...rows.map(([name]) => name.length)));
  return rows.map(([name, progress]) => {
    const time = progress.began === undefined ? "" : clock((progress.ended ?? now) - progress.began);
    const start = `${clip(name, nameWidth).padEnd(nameWidth)} ${time.padStart(7)}  `;
    return `${signOf(progress.phase, now, err)} ${start}${clip(doing(progress), err.width - start.length - 3)}`;
  });
}

function grid(cells: readonly string[], across: number): string[] {
  return Array.from({ length: Math.ceil(cells.length / across) }, (_, row) =>
    cells.slice(row * across, (row + 1) * across).join(""),
  );
}

/** The clusters by name if they fit, else as one sign each, else not at all. */
function overview(rows: readonly Row[], height: number, now: number, err: Channel): string[] {
  const cellWidth = rows.reduce((widest, [name]) => Math.max(widest, name.length), 0) + 3;
  const across = Math.floor((err.width - 1) / cellWidth);
  const sign = ([, { phase }]: Row): string => signOf(phase, now, err);
  if (rows.length <= across * height) {
    const cells = rows.map((row) => `${sign(row)} ${row[0].padEnd(cellWidth - 2)}`);
    return grid(cells, across);
  }
  const tensAcross = Math.floor((err.width - 1) / 11);
  if (rows.length > tensAcross * 10 * height) return [];
  const tens = grid(rows.map(sign), 10).map((ten) => `${ten} `);
  return grid(tens, tensAcross);
}

/** What has failed, then what the most clusters are doing. */
function activities(rows: readonly Row[], now: number, err: Channel): string[] {
  const active = rows.filter(([, { phase }]) => phase === "working" || phase === "failed");
  const weight = (like: [Row, ...Row[]]): number => (like[0][1].phase === "failed" ? rows.length + 1 : like.length);
  const what = ([name, progress]: Row): string => withoutName(doing(progress), name, "").replace(/ +/g, " ").trim();
  return groupBy(active, what)
    .sort((a, b) => weight(b) - weight(a))
    .map((like) => {
      const text = `${like.length} ${what(like[0])}: ${brief(like.map(([name]) => name))}`;
      return `${signOf(like[0][1].phase, now, err)} ${clip(text, err.width - 3)}`;
    });
}

/** One frame of the live view, `now` milliseconds into the run. No line wraps, and there are at most `height`. */
export function boardView(tracker: Tracker, now: number, height: number, err: Channel): string[] {
  const rows = [...tracker.clusters].sort(([a], [b]) => compareNames(a, b));
  const title = `${clip(headline(tracker), err.width - 11)} ${err.paint("dim", clock(now))}`;
  const shared = tracker.shared.steps.length > 0 ? [clip(doing(tracker.shared), err.width - 3)] : [];
  const top = [err.paint("bold", title), ...shared.map((text) => `${signOf("working", now, err)} ${text}`)];
  // The form depends on the number of clusters alone, so that it does not change in mid-run.
  if (rows.length <= height - 2) return [...top, ...rowEach(rows, now, err)];
  return [...top, ...overview(rows, height - 6, now, err), ...activities(rows, now, err).slice(0, 4)].slice(0, height);
}

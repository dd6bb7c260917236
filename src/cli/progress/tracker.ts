import type { FleetEvent } from "../../engine/events.ts";

/** `idle`: all its steps so far are done, and whether more follow is not known yet. */
export type Phase = "waiting" | "working" | "idle" | "done" | "failed" | "blocked";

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

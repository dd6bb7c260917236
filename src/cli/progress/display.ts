import type { FleetEvent } from "../../engine/events.ts";
import { isTerminal } from "../channel.ts";
import { harmless } from "../harmless.ts";
import { clock, wrap } from "../layout.ts";
import type { Terminal } from "../terminal.ts";
import { boardView, headline, Tracker } from "./board.ts";

export interface Display {
  onEvent(event: FleetEvent): void;
  /** Starts the view afresh, with these clusters waiting. */
  begin(title: string, clusters?: Iterable<string>): void;
  /** Takes the view off the screen until the next `begin`. */
  end(): void;
}

/** Drawing a large fleet is slow, so it is drawn less often. */
const frameMs = (clusters: number): number => (clusters > 100 ? 875 : 125);

/** CI services end a job that is silent for long. */
const heartbeatMs = 60_000;

/** The event as it is shown: harmless, with a step on one line and a title that starts a sentence. */
function presentable(raw: FleetEvent): FleetEvent {
  const event = harmless(raw);
  if (event.kind === "step") return { ...event, step: event.step.replace(/\s+/g, " ") };
  return event.kind === "pass" ? { ...event, title: event.title.replace(/^./, (first) => first.toUpperCase()) } : event;
}

function logLine(event: FleetEvent): string | undefined {
  const of = (cluster: string | undefined, text: string): string => (cluster ? `${cluster}: ${text}` : text);
  if (event.kind === "pass") return event.title;
  if (event.kind === "note") return of(event.cluster, event.message);
  if (event.kind === "cluster") return of(event.cluster, event.state === "blocked" ? "not tried" : event.state);
  if (event.kind === "skipped" || event.state === "done") return undefined;
  return of(event.cluster, event.state === "failed" ? `${event.step} failed` : event.step);
}

/** Progress on stderr: a live board in a terminal, and a line for each step elsewhere. */
export async function openDisplay(terminal: Terminal): Promise<Display> {
  const { stderr } = process;
  const live = isTerminal(stderr)
    ? (await import("log-update")).createLogUpdate(stderr, { showCursor: true })
    : undefined;
  let tracker = new Tracker();
  let began = 0;
  let timer: NodeJS.Timeout | undefined;
  const now = (): number => performance.now() - began;
  const log = (line: string): void => terminal.tell([`[${clock(now())}] ${line}`]);

  function tick(): void {
    if (!live) log(headline(tracker));
    else live(boardView(tracker, now(), Math.max(4, (stderr.rows || 24) - 2), terminal.err).join("\n"));
  }

  function end(): void {
    clearInterval(timer);
    live?.clear();
    terminal.animation = undefined;
  }

  return {
    end,
    begin(title: string, clusters: Iterable<string> = []): void {
      end();
      tracker = new Tracker();
      began = performance.now();
      tracker.take({ kind: "pass", title, clusters: [...clusters] }, 0);
      terminal.animation = live;
      timer = setInterval(tick, live ? frameMs(tracker.clusters.size) : heartbeatMs).unref();
    },
    onEvent(raw: FleetEvent): void {
      const event = presentable(raw);
      tracker.take(event, now());
      const line = logLine(event);
      if (line === undefined) return;
      if (!live) log(line);
      else if (event.kind === "note") terminal.tell(wrap(line, terminal.err, "", "  "));
    },
  };
}

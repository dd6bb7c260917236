import { randomUUID } from "node:crypto";
import { defineTable, type EventKind, type Scene } from "./emulator.ts";

const scheduled = defineTable<{ key: string; at: number; kind: string; payload: unknown }>("agenda");

interface TimedEvent<Payload> extends EventKind {
  /** Schedules the event. It happens just before the first call that arrives at least `seconds` from now. */
  after(scene: Scene, seconds: number, payload: Payload): void;
}

/** List the result in the emulator's `events`. `happen` must not refuse: check when the work is started. */
export function defineEvent<Payload>(
  name: string,
  happen: (scene: Scene, payload: Payload) => void,
): TimedEvent<Payload> {
  return {
    name,
    happen: (scene, payload) => happen(scene, payload as Payload),
    after(scene, seconds, payload): void {
      const key = randomUUID();
      scheduled(scene).set(key, { key, at: scene.now + seconds * 1000, kind: name, payload });
    },
  };
}

/** Makes every scheduled event due now, and keeps their order. */
export function finishEvents(scene: Scene): void {
  const events = scheduled(scene)
    .list()
    .sort((a, b) => b.at - a.at);
  for (const [index, event] of events.entries())
    scheduled(scene).set(event.key, { ...event, at: scene.now - index / 1000 });
}

/** Runs the events that are due, in order. No timer runs, so a stopped sandbox catches up when it is next asked. */
export function catchUp(scene: Scene, kinds: EventKind[]): void {
  const table = scheduled(scene);
  for (;;) {
    const due = table.filter((event) => event.at <= scene.now);
    if (due.length === 0) return;
    for (const event of due.sort((a, b) => a.at - b.at)) {
      const kind = kinds.find(({ name }) => name === event.kind);
      if (!kind) throw new Error(`the event ${event.kind} is listed by no emulator`);
      scene.world.transact(() => {
        table.delete(event.key);
        kind.happen({ ...scene, now: event.at }, event.payload);
      });
    }
  }
}

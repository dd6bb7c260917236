import { setTimeout as sleep } from "node:timers/promises";

export interface Polling {
  signal?: AbortSignal;
  timeoutMs: number;
  /** The longest pause between two checks. The first pauses are shorter, since most waits are brief. */
  intervalMs: number;
}

const firstPauseMs = 50;

/** Checks until `isDone` accepts the result or the time is up, and gives the last result either way. */
export async function poll<Result>(
  check: () => Promise<Result>,
  isDone: (result: Result) => boolean,
  { signal, timeoutMs, intervalMs }: Polling,
): Promise<Result> {
  const deadline = Date.now() + timeoutMs;
  for (let pauseMs = firstPauseMs; ; pauseMs *= 2) {
    const result = await check();
    if (isDone(result) || Date.now() >= deadline) return result;
    await sleep(Math.min(pauseMs, intervalMs), undefined, { signal });
  }
}

/** Polls a check that lists what it still waits for. Gives what is left when the time is up, or an empty list. */
export function pollUntilNone<Item>(check: () => Promise<Item[]>, polling: Polling): Promise<Item[]> {
  return poll(check, (waitingFor) => waitingFor.length === 0, polling);
}

import { setTimeout as sleep } from "node:timers/promises";

export interface Patience {
  signal: AbortSignal;
  timeoutMs: number;
  pollMs: number;
}

/** Looks until nothing is lacking, and gives what still was when the time ran out. */
export async function lackingAfter(patience: Patience, look: () => Promise<string[]>): Promise<string[]> {
  const deadline = Date.now() + patience.timeoutMs;
  for (;;) {
    const lacking = await look();
    if (lacking.length === 0 || Date.now() >= deadline) return lacking;
    await sleep(patience.pollMs, undefined, { signal: patience.signal });
  }
}

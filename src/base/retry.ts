import { setTimeout as sleep } from "node:timers/promises";

export interface Retrying {
  signal?: AbortSignal;
  attempts: number;
  /** The first pause. Each further one is twice as long, up to 30 s. */
  pauseMs: number;
  /** Whether this failure may go away by itself. */
  isTransient(thrown: unknown, attempt: number): boolean;
}

const longestPauseMs = 30_000;

/** Runs `work` again after a transient failure. Work that writes must be safe to repeat. */
export async function retry<Result>(work: () => Promise<Result>, retrying: Retrying): Promise<Result> {
  const { signal, attempts, pauseMs, isTransient } = retrying;
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (thrown) {
      signal?.throwIfAborted();
      if (attempt >= attempts || !isTransient(thrown, attempt)) throw thrown;
    }
    // The random part keeps callers that failed together from coming back together.
    const jitter = 0.5 + Math.random() / 2;
    await sleep(Math.min(pauseMs * 2 ** (attempt - 1), longestPauseMs) * jitter, undefined, { signal });
  }
}

import { poll } from "../base/poll.ts";
import { error } from "../diagnostics/diagnostic.ts";
import { KeelyardError } from "../diagnostics/failure.ts";
import { type Backend, lockKey, swap, toJson } from "./backend.ts";
import {
  addChild,
  describeHolder,
  type Holder,
  newHolder,
  orphansOf,
  parseHolder,
  removeChildList,
  startChildList,
} from "./lock-holder.ts";
import type { HeldLock, LockRequest } from "./store.ts";

/** How often a holder checks whether its lock has been broken. */
const watchMs = 5000;
/** The OpenTofu of a killed run goes on until its operations end, which takes long for a large pool. */
const orphanMinutes = 240;

export interface Lock extends HeldLock {
  /** Checks at once whether the lock has been broken, and aborts `lost` if so. */
  check(): Promise<void>;
}

type Attempt =
  | { result: "taken"; lock: Lock }
  | { result: "held"; holder: Holder | undefined }
  /** The holder is dead, and these processes of its still run. */
  | { result: "orphans"; pids: string };

export async function takeLock(backend: Backend, localDir: string, request: LockRequest): Promise<Lock> {
  const { signal, timeoutMs } = request;
  const deadline = Date.now() + timeoutMs;
  const isFinal = ({ result }: Attempt): boolean => result === "taken" || (result === "held" && Date.now() >= deadline);
  let lastMessage: string | undefined;

  async function attemptAndReport(): Promise<Attempt> {
    const attempt = await tryLock(backend, localDir, request);
    if (attempt.result === "taken" || isFinal(attempt)) return attempt;
    const message =
      attempt.result === "held"
        ? `waiting for the lock, held by ${describeHolder(attempt.holder)}`
        : `a killed run left work under way: waiting for pid ${attempt.pids} to end`;
    if (message !== lastMessage) request.onWait(message);
    lastMessage = message;
    return attempt;
  }

  const last = await poll(attemptAndReport, isFinal, {
    signal,
    timeoutMs: timeoutMs + orphanMinutes * 60_000,
    intervalMs: backend.remote ? 1000 : 200,
  });
  if (last.result === "taken") return last.lock;
  throw last.result === "held" ? locked(backend, last.holder, timeoutMs) : orphansRemain(last.pids);
}

async function tryLock(backend: Backend, localDir: string, request: LockRequest): Promise<Attempt> {
  request.signal.throwIfAborted();
  const found = await backend.read(lockKey);
  const holder = found && parseHolder(found.content);
  if (found) {
    const orphans = holder && orphansOf(holder);
    if (!orphans) return { result: "held", holder };
    if (orphans.length > 0) return { result: "orphans", pids: orphans.map(({ pid }) => pid).join(", ") };
  }
  const lock = await claim(backend, newHolder(request.command, localDir), found?.version ?? null);
  // Another run was quicker, so read who that is.
  if (!lock) return tryLock(backend, localDir, request);
  if (holder) {
    request.onWait(`took over the lock of a run that has died: ${describeHolder(holder)}`);
    removeChildList(holder);
  }
  return { result: "taken", lock };
}

async function claim(backend: Backend, holder: Holder, expected: string | null): Promise<Lock | undefined> {
  startChildList(holder);
  let version: string | undefined;
  try {
    version = await swap(backend, lockKey, toJson(holder), expected);
  } finally {
    if (version === undefined) removeChildList(holder);
  }
  return version === undefined ? undefined : hold(backend, holder, version);
}

function hold(backend: Backend, holder: Holder, version: string): Lock {
  const lost = new AbortController();
  let released = false;
  const check = async (): Promise<void> => {
    // An outage does not lose the lock: nobody can take it without breaking it.
    const found = await backend.read(lockKey).catch(() => ({ version }));
    if (released) return;
    if (found?.version === version) timer.refresh();
    else lost.abort(lockLost(backend));
  };
  const timer = setTimeout(check, watchMs).unref();
  return {
    lost: lost.signal,
    check,
    cover: async (pid) => addChild(holder, pid),
    async release() {
      if (released) return;
      released = true;
      clearTimeout(timer);
      await backend.remove(lockKey, version);
      removeChildList(holder);
    },
  };
}

export async function breakLock(backend: Backend): Promise<string | undefined> {
  const found = await backend.read(lockKey);
  if (!found) return undefined;
  await backend.remove(lockKey, found.version);
  return describeHolder(parseHolder(found.content));
}

function locked(backend: Backend, holder: Holder | undefined, waitedMs: number): KeelyardError {
  return new KeelyardError(
    error("state-locked", `the state is locked by ${describeHolder(holder)}`, {
      notes: [`in ${backend.title}`, ...(waitedMs > 0 ? [`waited ${waitedMs / 1000} s`] : [])],
      hint: "wait for it with --lock-timeout 30m; if that run is certainly dead, run `keelyard unlock`",
    }),
  );
}

function orphansRemain(pids: string): KeelyardError {
  return new KeelyardError(
    error("state-locked", `pid ${pids}, left by a killed run, is still running after ${orphanMinutes} minutes`, {
      hint: "end it with `kill`, then run the same command again",
    }),
  );
}

function lockLost(backend: Backend): KeelyardError {
  return new KeelyardError(
    error("state-lock-lost", `someone broke this run's lock on ${backend.title}`, {
      hint: "make sure that no other run is under way, then run the same command again",
    }),
  );
}

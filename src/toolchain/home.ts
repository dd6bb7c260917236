import { homedir } from "node:os";
import { isAbsolute, join, resolve } from "node:path";
import type { Env } from "./context.ts";

export function homeDir(env: Env): string {
  return env.HOME || homedir();
}

export function cacheDir(env: Env): string {
  if (env.KEELYARD_CACHE_DIR) return resolve(env.KEELYARD_CACHE_DIR);
  // The XDG specification says to ignore a relative path.
  const base = env.XDG_CACHE_HOME && isAbsolute(env.XDG_CACHE_HOME) ? env.XDG_CACHE_HOME : join(homeDir(env), ".cache");
  return join(base, "keelyard");
}

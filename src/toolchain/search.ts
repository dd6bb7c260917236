import { execFile } from "node:child_process";
import { accessSync, constants, readdirSync, realpathSync, statSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { basename, delimiter, dirname, isAbsolute, join, resolve } from "node:path";
import { promisify } from "node:util";
import type { Env } from "../base/proxy.ts";
import { compareVersions } from "../base/versions.ts";
import { cachedFile, ensureFile, homeDir } from "./cache.ts";
import { type ProgramPin, providerFolder } from "./pins.ts";
import type { Tool, ToolchainOptions } from "./toolchain.ts";

function isProgram(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/** Every program of this name on PATH, in order. */
export function programsOnPath(command: string, env: Env): string[] {
  const folders = new Set((env.PATH ?? "").split(delimiter).filter((folder) => isAbsolute(folder)));
  return [...folders].map((folder) => join(folder, command)).filter(isProgram);
}

/** The first suitable program on PATH, and the reason why each earlier one was rejected. */
export async function searchPath(
  pin: ProgramPin,
  options: ToolchainOptions,
): Promise<{ tool?: Tool; rejected: string[] }> {
  const rejected: string[] = [];
  for (const path of programsOnPath(pin.command, options.env)) {
    const version = await versionOf(path, pin, options);
    if (version && isSuitable(version, pin.oldest)) return { tool: { path, version }, rejected };
    rejected.push(
      version
        ? `${path} is ${version}, and Keelyard needs a ${Number.parseInt(pin.oldest, 10)}.x release from ${pin.oldest} on`
        : `${path} does not report its version`,
    );
  }
  return { rejected };
}

function isSuitable(version: string, oldest: string): boolean {
  return (
    !version.includes("-") &&
    Number.parseInt(version, 10) === Number.parseInt(oldest, 10) &&
    compareVersions(version, oldest) >= 0
  );
}

/**
 * A program's version is cached by its file's size and time. That is wrong for a version manager's shim, which stays the
 * same while the version changes. A shim is a small file, or a link to a program of another name.
 */
const largestShim = 32 * 1024 ** 2;

async function versionOf(
  path: string,
  pin: ProgramPin,
  { env, signal }: ToolchainOptions,
): Promise<string | undefined> {
  const real = realpathSync(path);
  const { size, mtimeMs, ino } = statSync(real);
  const isShim = size <= largestShim || basename(real) !== pin.command;
  const memo = cachedFile(env, "versions", [real, size, mtimeMs, ino].join("\0"));
  const remembered = isShim ? undefined : await readFile(memo, "utf8").catch(() => undefined);
  if (remembered) return remembered;

  const answer = await promisify(execFile)(path, pin.versionArgs, { env, signal, timeout: 60_000 }).catch(() => {
    signal?.throwIfAborted();
  });
  const version = /\bv(\d+\.\d+\.\d+(?:-[\w.]+)?)/.exec(answer?.stdout ?? "")?.[1];
  if (version && !isShim) await ensureFile(memo, version).catch(() => undefined);
  return version;
}

/** A folder that already holds the provider in the unpacked layout: beside a conda `tofu`, or where OpenTofu looks. */
export function searchProviderMirror(env: Env): string | undefined {
  const home = homeDir(env);
  const dataFolders = [
    env.XDG_DATA_HOME || join(home, ".local/share"),
    ...(env.XDG_DATA_DIRS || "/usr/local/share:/usr/share").split(delimiter),
  ];
  const candidates = [
    ...programsOnPath("tofu", env).map((path) => join(dirname(realpathSync(path)), "../plugins")),
    env.CONDA_PREFIX && join(env.CONDA_PREFIX, "plugins"),
    env.TF_PLUGIN_CACHE_DIR && resolve(env.TF_PLUGIN_CACHE_DIR),
    join(home, ".terraform.d/plugins"),
    join(home, ".terraform.d/plugin-cache"),
    ...dataFolders.flatMap((folder) => [join(folder, "opentofu/plugins"), join(folder, "terraform/plugins")]),
  ];
  return candidates.find((mirror) => mirror && holdsProvider(join(mirror, providerFolder)));
}

function holdsProvider(folder: string): boolean {
  try {
    return readdirSync(folder).some(
      (name) => name.startsWith("terraform-provider-google") && isProgram(join(folder, name)),
    );
  } catch {
    return false;
  }
}

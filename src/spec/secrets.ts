import { readFile } from "node:fs/promises";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { Env } from "../base/proxy.ts";
import { errnoOf, type KeelyardError, keelyardError } from "../diagnostics/failure.ts";
import { looksLikeSecret } from "../diagnostics/secret-shapes.ts";
import type { Secret } from "./fields.ts";
import { decode } from "./text.ts";

/** A path from the fleet file, made absolute: relative to `dir`, or to the home folder after `~`. */
export function resolvePath(dir: string, path: string): string {
  return path === "~" || path.startsWith("~/") ? join(homedir(), path.slice(1)) : resolve(dir, path);
}

function missing(message: string, hint: string): KeelyardError {
  return keelyardError("secret-missing", message, { hint });
}

/** People paste the secret itself where its variable or file belongs, so only a usual name is repeated. */
function isUsualVariable(name: string): boolean {
  return /^([A-Z][A-Z\d]*|\w*_\w*)$/.test(name) && !looksLikeSecret(name);
}

function isUsualPath(path: string): boolean {
  return !/[\n{"]/.test(path) && !path.split("/").some(looksLikeSecret);
}

async function readSecretFile(dir: string, written: string): Promise<string> {
  const path = resolvePath(dir, written);
  const file = isUsualPath(written) ? `the secret file ${path}` : "the file that a fromFile names";
  const bytes = await readFile(path).catch((thrown: unknown) => {
    throw errnoOf(thrown) === "ENOENT"
      ? missing(`${file} does not exist`, "create it; fromFile takes a path, relative to the fleet file")
      : missing(`${file} cannot be read (${errnoOf(thrown)})`, "check its path, kind, owner and mode");
  });
  const text = decode(bytes);
  if (text.trim() === "") throw missing(`${file} is empty`, "put the secret in it");
  // An editor ends a password with a newline that is not part of it; OpenSSH needs the one that ends a key.
  return text.trimEnd().includes("\n") ? text : text.replace(/\n+$/, "");
}

/** Throws a `KeelyardError` if the secret is absent or empty. */
export async function readSecret(reference: Secret, { dir, env }: { dir: string; env: Env }): Promise<string> {
  if ("fromFile" in reference) return readSecretFile(dir, reference.fromFile);
  const name = reference.fromEnv;
  const value = env[name];
  if (typeof value === "string" && value !== "") return value;
  const state = value === "" ? "empty" : "not set";
  if (!isUsualVariable(name)) {
    const hint = "export it; fromEnv takes the name of a variable, such as PROXMOX_TOKEN, and never the secret itself";
    throw missing(`the environment variable that a fromEnv names is ${state}`, hint);
  }
  throw missing(`the environment variable ${name} is ${state}`, `export ${name} with the secret as its value`);
}

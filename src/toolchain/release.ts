import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { unzipSync } from "fflate";
import { Parser } from "tar";
import { digestOf } from "../base/digest.ts";
import { type HttpClient, httpClient, isTransient } from "../base/http.ts";
import type { Env } from "../base/proxy.ts";
import { retry } from "../base/retry.ts";
import { keelyardError, messageOf } from "../diagnostics/failure.ts";
import type { Pin } from "./pins.ts";
import type { ToolchainOptions } from "./toolchain.ts";

/** Downloads the official release, checks it against its published sum, and puts its one program into `folder`. */
export async function installFromRelease(pin: Pin, folder: string, { env, signal }: ToolchainOptions): Promise<void> {
  const http = httpClient({ env, signal, timeoutMs: 300_000 });
  try {
    const name = posix.basename(pin.release.archive);
    const sums = await download(addressOf(pin.release.sums, env), http, signal);
    const archive = await download(addressOf(pin.release.archive, env), http, signal);
    checkSum(name, archive, sums.toString());

    const { member } = pin.release;
    const program = name.endsWith(".zip")
      ? unzipSync(archive, { filter: (file) => file.name === member })[member]
      : await untar(archive, member);
    if (!program) throw new Error(`${name} holds no ${member}`);
    const path = join(folder, pin.program);
    await mkdir(dirname(path), { recursive: true });
    await writeFile(path, program, { mode: 0o755, flush: true });
  } finally {
    await http.close();
  }
}

function addressOf(official: string, env: Env): URL {
  const mirror = env.KEELYARD_TOOLS_MIRROR?.replace(/\/+$/, "");
  return new URL(mirror ? `${mirror}/${official}` : `https://${official}`);
}

async function download(address: URL, http: HttpClient, signal: AbortSignal | undefined): Promise<Buffer> {
  // A mirror's address may hold a password, which no message may show.
  const url = address.origin + address.pathname;
  const login = `${decodeURIComponent(address.username)}:${decodeURIComponent(address.password)}`;
  const headers = address.username ? { authorization: `Basic ${Buffer.from(login).toString("base64")}` } : {};
  const request = { url, headers, followRedirects: true };
  try {
    return (await retry(() => http.send(request), { signal, attempts: 3, pauseMs: 700, isTransient })).content;
  } catch (thrown) {
    signal?.throwIfAborted();
    throw new Error(`${url}: ${messageOf(thrown)}`);
  }
}

function checkSum(name: string, archive: Buffer, sums: string): void {
  const published = sums
    .split("\n")
    .map((line) => line.trim().split(/\s+\*?/))
    .find(([, file]) => file === name)?.[0];
  const actual = digestOf(archive);
  if (actual === published?.toLowerCase()) return;
  throw keelyardError(
    "tool-checksum-mismatch",
    `${name} does not match its published SHA-256 sum, and was not installed`,
    {
      notes: [`published: ${published ?? "no sum for this file"}`, `downloaded: ${actual}`],
      hint: "try again; if it persists, check the mirror or proxy that served it",
    },
  );
}

function untar(archive: Buffer, member: string): Promise<Buffer | undefined> {
  return new Promise((resolve, reject) => {
    let content: Promise<Buffer> | undefined;
    new Parser({
      strict: true,
      filter: (path) => path === member,
      onReadEntry: (entry) => {
        content = entry.concat();
      },
    })
      .on("error", reject)
      .on("end", () => resolve(content))
      .end(archive);
  });
}

import { mkdir, writeFile } from "node:fs/promises";
import { dirname, join, posix } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { unzipSync } from "fflate";
import { Parser } from "tar";
import { type Dispatcher, EnvHttpProxyAgent, fetch } from "undici";
import { digestOf } from "../base/digest.ts";
import { error } from "../diagnostics/diagnostic.ts";
import { KeelyardError, messageOf } from "../diagnostics/failure.ts";
import type { Env, ToolchainOptions } from "./context.ts";
import type { Pin } from "./pins.ts";

const attempts = 3;

/** Downloads the official release, checks it against its published sum, and puts its one program into `folder`. */
export async function installFromRelease(pin: Pin, folder: string, { env, signal }: ToolchainOptions): Promise<void> {
  const dispatcher = new EnvHttpProxyAgent({
    httpProxy: env.http_proxy ?? env.HTTP_PROXY ?? "",
    httpsProxy: env.https_proxy ?? env.HTTPS_PROXY ?? "",
    noProxy: env.no_proxy ?? env.NO_PROXY ?? "",
  });
  try {
    const name = posix.basename(pin.release.archive);
    const sums = await download(addressOf(pin.release.sums, env), dispatcher, signal);
    const archive = await download(addressOf(pin.release.archive, env), dispatcher, signal);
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
    await dispatcher.destroy();
  }
}

function addressOf(official: string, env: Env): URL {
  const mirror = env.KEELYARD_TOOLS_MIRROR?.replace(/\/+$/, "");
  return new URL(mirror ? `${mirror}/${official}` : `https://${official}`);
}

async function download(address: URL, dispatcher: Dispatcher, signal: AbortSignal | undefined): Promise<Buffer> {
  const bare = address.origin + address.pathname;
  const login = `${decodeURIComponent(address.username)}:${decodeURIComponent(address.password)}`;
  const headers = address.username ? { authorization: `Basic ${Buffer.from(login).toString("base64")}` } : undefined;
  for (let attempt = 1; ; attempt++) {
    let passing = true;
    try {
      const response = await fetch(bare, { dispatcher, signal, headers });
      const content = Buffer.from(await response.arrayBuffer());
      if (response.ok) return content;
      passing = response.status === 429 || response.status >= 500;
      throw new Error(`HTTP ${response.status}`);
    } catch (thrown) {
      signal?.throwIfAborted();
      const cause = thrown instanceof Error ? (thrown.cause ?? thrown) : thrown;
      if (!passing || attempt === attempts) throw new Error(`${bare}: ${messageOf(cause)}`);
    }
    await sleep(attempt * 500, undefined, { signal });
  }
}

function checkSum(name: string, archive: Buffer, sums: string): void {
  const published = sums
    .split("\n")
    .map((line) => line.trim().split(/\s+\*?/))
    .find(([, file]) => file === name)?.[0];
  const actual = digestOf(archive);
  if (actual === published?.toLowerCase()) return;
  throw new KeelyardError(
    error("tool-checksum-mismatch", `${name} does not match its published SHA-256 sum, and was not installed`, {
      notes: [`published: ${published ?? "no sum for this file"}`, `downloaded: ${actual}`],
      hint: "try again; if it persists, check the mirror or proxy that served it",
    }),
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

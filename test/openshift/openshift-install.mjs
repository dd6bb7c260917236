#!/usr/bin/env node
// The sandbox's stand-in as a program, so that Keelyard runs it as it would the real one.
// Its kubeconfig is swapped for the one in CLUSTER_KUBECONFIG.
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { parseArgs } from "node:util";

const { values, positionals } = parseArgs({ options: { dir: { type: "string" } }, allowPositionals: true });
const { dir } = values;
const { env } = process;
const names = dir ? readdirSync(dir, { recursive: true }).filter((name) => statSync(join(dir, name)).isFile()) : [];
const files = Object.fromEntries(names.map((name) => [name, readFileSync(join(dir, name), "utf8")]));
const key = env.GOOGLE_APPLICATION_CREDENTIALS && JSON.parse(readFileSync(env.GOOGLE_APPLICATION_CREDENTIALS, "utf8"));
const body = JSON.stringify({ files, credentialType: key ? key.type : undefined });
const reply = await (await fetch(env.STAND_IN_ENDPOINT + positionals.join("/"), { method: "POST", body })).json();

for (const name of names) rmSync(join(dir, name));
for (const [name, text] of Object.entries(reply.files)) {
  mkdirSync(dirname(join(dir, name)), { recursive: true });
  writeFileSync(join(dir, name), name === "auth/kubeconfig" ? env.CLUSTER_KUBECONFIG : text);
}
process.stdout.write(reply.stdout);
process.stderr.write(reply.stderr);
process.exitCode = reply.code;

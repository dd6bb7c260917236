import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { basename } from "node:path/posix";
import { gunzipSync } from "node:zlib";
import { Parser, type ReadEntry } from "tar";
import { z } from "zod";
import { partition } from "../base/collections.ts";
import { digestOf } from "../base/digest.ts";
import { parseJson } from "../base/json.ts";
import { minorNumberOf } from "../base/versions.ts";
import { diagnosticsOf, KeelyardError, keelyardError } from "../diagnostics/failure.ts";
import { apiDown } from "./api.ts";
import { readCertificate } from "./certificates.ts";
import type { Cluster } from "./cluster.ts";
import { encryptionFile } from "./config/api-server.ts";
import { authorityFiles, backupFolder, backupScript } from "./config/host-files.ts";
import { hasLostKey, keyLost } from "./encryption.ts";
import { gatherFacts } from "./gather-facts.ts";
import { describeOwner, type Owner, ownerSchema } from "./owner.ts";
import { versionPattern } from "./settings.ts";
import { sh } from "./ssh/script.ts";

const format = 1;
const summarySchema = z.object({
  owner: ownerSchema,
  version: z.string().regex(versionPattern),
  createdAt: z.string(),
});

/** A backup, whole and in memory. On disk it is a gzipped tar of backup.json, SHA256SUMS, pki/ and etcd.db. */
export interface Backup extends z.output<typeof summarySchema> {
  snapshot: Buffer;
  /** The content of each of `authorityFiles`. */
  keys: Record<string, string>;
  /** The key of its Secrets, if the cluster had one. */
  encryption?: string;
  /** The hash of its certificate authority's key. */
  authority: string;
}

export function damagedBackup(title: string, why: string): KeelyardError {
  const hint = "nothing was changed; use another copy, or one from /var/lib/keelyard/backups on a control plane";
  return keelyardError("backup-damaged", `${title} is no sound backup: ${why}`, { hint });
}

/** Nothing in the archive reaches a file system under its own name. */
async function unpack(archive: Buffer): Promise<Map<string, Buffer>> {
  const files = new Map<string, Buffer>();
  const parser = new Parser({ strict: true });
  parser.on("entry", (entry: ReadEntry) => {
    const chunks: Buffer[] = [];
    entry.on("data", (chunk: Buffer) => chunks.push(chunk));
    entry.on("end", () => files.set(entry.path, Buffer.concat(chunks)));
  });
  const tar = gunzipSync(archive);
  const ended = once(parser, "end");
  parser.end(tar);
  await ended;
  return files;
}

/** Checks every checksum. `title` names the file in errors. */
export async function readBackup(archive: Buffer, title: string): Promise<Backup> {
  const files = await unpack(archive).catch(() => {
    throw damagedBackup(title, "it is cut short, altered, or some other kind of file");
  });
  const sums = files.get("SHA256SUMS")?.toString().split("\n") ?? [];
  const checked = (path: string): Buffer => {
    const content = files.get(path);
    if (!content) throw damagedBackup(title, `it lacks ${path}`);
    if (sums.includes(`${digestOf(content)}  ${path}`)) return content;
    throw damagedBackup(title, `${path} does not match its checksum`);
  };
  const written = parseJson(checked("backup.json")) as { format?: unknown } | undefined;
  if (typeof written?.format === "number" && written.format > format) {
    const message = `${title} has format ${written.format}, and this Keelyard reads up to format ${format}`;
    throw keelyardError("backup-mismatch", message, { hint: "upgrade Keelyard" });
  }
  const summary = summarySchema.safeParse(written).data;
  if (!summary) throw damagedBackup(title, "its backup.json is incomplete");
  const keys = Object.fromEntries(authorityFiles.map((name) => [name, checked(`pki/${name}`).toString()]));
  const authority = readCertificate("ca.crt", checked("pki/ca.crt"))?.keyHash;
  if (!authority) throw damagedBackup(title, "its pki/ca.crt is no certificate");
  const keyPath = `pki/${basename(encryptionFile)}`;
  const hasKey = files.has(keyPath) || sums.some((line) => line.endsWith(`  ${keyPath}`));
  const encryption = hasKey ? checked(keyPath).toString() : undefined;
  return { ...summary, snapshot: checked("etcd.db"), keys, encryption, authority };
}

/** The mark's id is not compared: a cluster that was destroyed and made again has a new one. */
export function refuseMismatch(backup: Backup, title: string, owner: Owner, version: string): void {
  const refuse = (message: string, hint: string): never => {
    throw keelyardError("backup-mismatch", message, { cluster: owner.cluster, hint: `nothing was changed; ${hint}` });
  };
  const theirs = backup.owner;
  if ((["fleet", "environment", "cluster"] as const).some((key) => theirs[key] !== owner[key])) {
    refuse(
      `${title} is a backup of ${describeOwner(theirs)}, not of ${describeOwner(owner)}`,
      "choose this cluster's backup",
    );
  }
  if (minorNumberOf(backup.version) !== minorNumberOf(version)) {
    refuse(
      `${title} is from Kubernetes ${backup.version}, and the file asks for ${version}`,
      `set \`version: ${backup.version}\`, restore, and upgrade afterwards`,
    );
  }
  if (theirs.pods !== owner.pods || theirs.services !== owner.services) {
    refuse(
      `${title} is from a cluster with other ranges`,
      `make the cluster with \`ranges: { pods: ${theirs.pods}, services: ${theirs.services} }\``,
    );
  }
}

/** Asks each control plane in turn, since etcd gives a snapshot even when the API is down. Gives the archive. */
export async function takeBackup(cluster: Cluster): Promise<Buffer> {
  await gatherFacts(cluster, { hosts: cluster.joinedControlPlanes, tryOnce: true });
  const problems = cluster.joinedControlPlanes.flatMap((host) => host.failure ?? []);
  const [reachable, keyless] = partition(
    cluster.joinedControlPlanes.filter((host) => host.facts),
    (host) => !hasLostKey(host),
  );
  problems.push(...keyless.map((host) => keyLost(cluster, host.name)));
  const file = `${backupFolder}/.${randomUUID()}`;
  const script = sh`trap ${`rm -f ${file}`} EXIT
    (set -- ${file}; ${backupScript}) >&2
    cat ${file}`;
  for (const host of reachable.toSorted(
    (one, other) => Number(other === cluster.leader) - Number(one === cluster.leader),
  )) {
    try {
      return await host.ask("saving etcd", script);
    } catch (thrown) {
      problems.push(...diagnosticsOf(thrown));
    }
  }
  throw problems.length > 0 ? new KeelyardError(problems) : apiDown(cluster);
}

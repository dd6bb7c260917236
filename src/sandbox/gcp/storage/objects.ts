import { createHash, randomUUID } from "node:crypto";
import { type Call, defineTable, Reply, type Scene } from "../../frame/emulator.ts";
import { badRequest, bodyOf, checkLabels, type Fields, googleError, merged, pageOf, timestamp } from "../api.ts";
import { isRegion } from "../catalogue.ts";
import { numberOf } from "../projects/project.ts";

export interface Bucket extends Fields {
  name: string;
  projectNumber: string;
  metageneration: string;
}

/** By name, which is unique across projects. */
export const buckets = defineTable<Bucket>("gcp/buckets");

export function bucketOf(call: Call): Bucket {
  const bucket = buckets(call).peek(call.param("bucket"));
  if (!bucket) throw googleError(404, "The specified bucket does not exist.");
  return bucket;
}

const defaults = {
  storageClass: "STANDARD",
  iamConfiguration: { uniformBucketLevelAccess: { enabled: false }, publicAccessPrevention: "inherited" },
  softDeletePolicy: { retentionDurationSeconds: "604800" },
};

export function addBucket(scene: Scene, project: string, given: Fields): Bucket {
  const name = String(given.name);
  if (!/^[a-z0-9][-\w.]{1,61}[a-z0-9]$/.test(name) || /[A-Z]|^goog|google/.test(name)) {
    throw badRequest(`Invalid bucket name: '${name}'`, "invalid");
  }
  const rival = buckets(scene).peek(name);
  if (rival) {
    const own = "Your previous request to create the named bucket succeeded and you already own it.";
    const foreign =
      "The requested bucket name is not available. The bucket namespace is shared by all users of the system.";
    throw googleError(409, rival.projectNumber === numberOf(project) ? own : foreign, "conflict");
  }
  const location = String(given.location ?? "US").toUpperCase();
  const regional = isRegion(location.toLowerCase());
  if (!regional && !/^(US|EU|ASIA|NAM4|EUR[4578]|ASIA1)$/.test(location))
    throw badRequest("The specified location constraint is not valid.", "invalid");
  return saveBucket(scene, {
    ...merged(defaults, given),
    kind: "storage#bucket",
    name,
    id: name,
    selfLink: `https://www.googleapis.com/storage/v1/b/${name}`,
    projectNumber: numberOf(project),
    location,
    locationType: regional ? "region" : /\d/.test(location) ? "dual-region" : "multi-region",
    timeCreated: timestamp(scene.now),
    metageneration: "0",
  });
}

export function saveBucket(scene: Scene, given: Bucket): Bucket {
  checkLabels(given.labels);
  const bucket = { ...given, metageneration: String(Number(given.metageneration) + 1), updated: timestamp(scene.now) };
  buckets(scene).set(bucket.name, bucket);
  return bucket;
}

interface StoredObject extends Fields {
  name: string;
  generation: string;
  crc32c: string;
  md5Hash: string;
  contentType: string;
  updated: string;
}

/** Both by `BUCKET/NAME`. Only the live generation is kept. */
export const objects = defineTable<StoredObject>("gcp/objects");
export const contents = defineTable<string>("gcp/object-contents");
const counters = defineTable<number>("gcp/object-generations");

const crcTable = Uint32Array.from({ length: 256 }, (_, byte) => {
  let crc = byte;
  for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  return crc;
});

/** Castagnoli's checksum, which Google's clients verify. Node has only the IEEE one. */
function crc32c(content: Buffer): string {
  let crc = ~0;
  for (const byte of content) crc = (crcTable[(crc ^ byte) & 255] ?? 0) ^ (crc >>> 8);
  const bytes = Buffer.alloc(4);
  bytes.writeInt32BE(~crc);
  return bytes.toString("base64");
}

function checkGeneration(wanted: string | null | undefined, object: StoredObject | undefined): void {
  if (wanted && wanted !== (object?.generation ?? "0")) {
    throw googleError(412, "At least one of the pre-conditions you specified did not hold.");
  }
}

export function putObject(call: Call, given: Fields, content: Buffer, ifGeneration: string | null): StoredObject {
  const bucket = bucketOf(call).name;
  const { name } = given;
  if (typeof name !== "string" || name === "") throw badRequest("Required parameter: name", "required");
  const key = `${bucket}/${name}`;
  checkGeneration(ifGeneration, objects(call).peek(key));
  const hashes = { crc32c: crc32c(content), md5Hash: createHash("md5").update(content).digest("base64") };
  for (const [kind, hash] of Object.entries(hashes)) {
    if (given[kind] && given[kind] !== hash)
      throw badRequest(`Provided ${kind} "${given[kind]}" doesn't match calculated "${hash}".`, "invalid");
  }
  const generation = Math.max(call.now * 1000, (counters(call).peek("last") ?? 0) + 1);
  const path = `storage/v1/b/${bucket}/o/${encodeURIComponent(name)}`;
  const object = {
    storageClass: "STANDARD",
    ...given,
    ...hashes,
    kind: "storage#object",
    id: `${key}/${generation}`,
    name,
    bucket,
    contentType: String(given.contentType || "application/octet-stream"),
    generation: String(generation),
    metageneration: "1",
    size: String(content.length),
    selfLink: `https://www.googleapis.com/${path}`,
    mediaLink: `${call.url}/download/${path}?generation=${generation}&alt=media`,
    timeCreated: timestamp(call.now),
    updated: timestamp(call.now),
  };
  counters(call).set("last", generation);
  objects(call).set(key, object);
  contents(call).set(key, content.toString("base64"));
  return object;
}

export function objectOf(call: Call): [key: string, object: StoredObject] {
  const key = `${bucketOf(call).name}/${call.param("object")}`;
  const object = objects(call).peek(key);
  if (!object || (call.query.get("generation") ?? object.generation) !== object.generation)
    throw googleError(404, `No such object: ${key}`);
  checkGeneration(
    call.query.get("ifGenerationMatch") ?? call.headers["x-goog-if-generation-match"]?.toString(),
    object,
  );
  return [key, object];
}

export function download(call: Call): Reply {
  const [key, object] = objectOf(call);
  return new Reply(200, Buffer.from(contents(call).peek(key) ?? "", "base64"), {
    "content-type": object.contentType,
    "last-modified": new Date(object.updated).toUTCString(),
    "x-goog-generation": object.generation,
    "x-goog-metageneration": String(object.metageneration),
    "x-goog-hash": `crc32c=${object.crc32c},md5=${object.md5Hash}`,
  });
}

export function removeObject(call: Call): Reply {
  const [key] = objectOf(call);
  objects(call).delete(key);
  contents(call).delete(key);
  return new Reply(204);
}

export function listObjects(call: Call): object {
  const prefix = call.query.get("prefix") ?? "";
  const delimiter = call.query.get("delimiter");
  const all = objects(call)
    .list(`${bucketOf(call).name}/${prefix}`)
    .sort((a, b) => (a.name < b.name ? -1 : 1));
  const folderOf = ({ name }: StoredObject): string => {
    const end = delimiter ? name.indexOf(delimiter, prefix.length) : -1;
    return end < 0 ? "" : name.slice(0, end) + delimiter;
  };
  const prefixes = call.query.get("pageToken") ? [] : [...new Set(all.map(folderOf).filter(Boolean))];
  const files = all.filter((object) => !folderOf(object));
  const page = pageOf(call, files, 1000);
  return { kind: "storage#objects", ...page, prefixes: prefixes.length > 0 ? prefixes : undefined };
}

/** Resumable uploads under way, by their id. */
const uploads = defineTable<{ given: Fields; ifGeneration: string | null; received: string }>("gcp/uploads");

/** The metadata and the content of a `multipart/related` body. */
function partsOf(call: Call): [given: Fields, content: Buffer] {
  const boundary = /boundary="?([^";]+)/.exec(call.headers["content-type"] ?? "")?.[1];
  const [, metadata, media] = `\r\n${call.body.toString("latin1")}`.split(`\r\n--${boundary}`);
  if (metadata === undefined || media === undefined)
    throw badRequest("Multipart body does not contain 2 parts.", "invalid");
  const content = (part: string): Buffer => Buffer.from(part.slice(part.indexOf("\r\n\r\n") + 4), "latin1");
  const contentType = /^content-type: *(.*)$/im.exec(media.slice(0, media.indexOf("\r\n\r\n")))?.[1];
  return [{ contentType, ...bodyOf({ ...call, body: content(metadata) }) }, content(media)];
}

function resume(call: Call, id: string): unknown {
  const upload = uploads(call).peek(id);
  if (!upload) throw googleError(404, "No such upload.");
  const [, start, total] = /^bytes (?:(\d+)-\d+|\*)\/(\d+|\*)$/.exec(call.headers["content-range"] ?? "") ?? [];
  const before = Buffer.from(upload.received, "base64");
  const content = Buffer.concat([before.subarray(0, Number(start ?? before.length)), call.body]);
  if (total === undefined || Number(total) === content.length) {
    uploads(call).delete(id);
    return putObject(call, upload.given, content, upload.ifGeneration);
  }
  uploads(call).set(id, { ...upload, received: content.toString("base64") });
  const range: Record<string, string> = content.length > 0 ? { range: `bytes=0-${content.length - 1}` } : {};
  // Go's client asks for this form, because it would follow a 308 as a redirect.
  if (call.headers["x-guploader-no-308"]) return new Reply(200, "", { ...range, "x-http-status-code-override": "308" });
  return new Reply(308, "", range);
}

export function upload(call: Call): unknown {
  const { query } = call;
  const id = query.get("upload_id");
  if (id) return resume(call, id);
  const named = query.has("name") ? { name: query.get("name") } : {};
  const ifGeneration = query.get("ifGenerationMatch");
  if (query.get("uploadType") === "resumable") {
    const session = randomUUID();
    const given = { contentType: call.headers["x-upload-content-type"], ...bodyOf(call), ...named };
    uploads(call).set(session, { given, ifGeneration, received: "" });
    return new Reply(200, "", {
      location: `${call.url}/upload/storage/v1/b/${bucketOf(call).name}/o?uploadType=resumable&upload_id=${session}`,
    });
  }
  const [given, content] =
    query.get("uploadType") === "multipart"
      ? partsOf(call)
      : [{ contentType: call.headers["content-type"] }, call.body];
  return putObject(call, { ...given, ...named }, content, ifGeneration);
}
